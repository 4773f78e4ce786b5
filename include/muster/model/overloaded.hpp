#pragma once

namespace muster {

/// Joins lambdas into one visitor for `std::visit`, which fails to compile if a case is missing.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace muster
