#pragma once

#include "muster/core/records.hpp"
#include "muster/policy/fit/rank.hpp"

namespace muster {

inline RankView view_of(const Rank& rank) {
  RankView view{.loss = rank.loss, .jobs = rank.jobs, .pods = rank.pods};
  if (rank.tightest != nullptr) {
    view.room = rank.room.approximate() - 1;
    view.tightest = *rank.tightest;
  }
  return view;
}

}  // namespace muster
