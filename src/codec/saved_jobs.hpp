#pragma once

#include "field.hpp"
#include "write.hpp"

// Jobs in a snapshot. Every kind's roles are written in one form, and not in the kind's own.
namespace muster::codec {

inline constexpr std::string_view kSavedRoles = "muster";

json::object write_kind(const Job& job);
void read_saved_roles(const Field& saved, Job& job);

}  // namespace muster::codec
