#pragma once

#include <map>

#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Asks the API server for each owner that a waiting pod names and the watch has not shown. Only
/// that can tell a watch that lags from an owner that does not exist.
class OwnerReader final : public Part {
 public:
  explicit OwnerReader(Context& context) : Part(context, Step::Act) {}

  void follow_up(Task& task) override;
  void advance() override;
  [[nodiscard]] Time next_due() const override { return reads_.next(); }

 private:
  struct Question {
    Symbol key;
    Symbol uid;
    int attempts = 0;
  };

  std::map<std::string, Question> questions_;
  Timers<std::string> reads_;
};

}  // namespace muster
