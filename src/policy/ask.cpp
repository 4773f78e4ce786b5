#include "muster/policy/ask.hpp"

#include <algorithm>
#include <span>

namespace muster {

bool Ask::gated() const {
  return std::ranges::any_of(std::span{members}.first(quorum), &Task::gated);
}

QuotaAsk Ask::quota_of(const Members& some) const {
  QuotaAsk other = quota_for(*account, group, some);
  other.seniority = quota.seniority;
  return other;
}

Ask ask_for(Members members, std::size_t quorum, const Account& account, const Group* group,
            std::uint64_t seniority) {
  Ask ask{.members = std::move(members),
          .quorum = quorum,
          .account = &account,
          .group = group,
          .quota = {.seniority = seniority}};
  ask.quota = ask.quota_of(ask.first_members());
  ask.precedence = precedence_of(ask.quota);
  return ask;
}

}  // namespace muster
