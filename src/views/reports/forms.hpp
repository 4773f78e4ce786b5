#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "json.hpp"
#include "muster/views/rows.hpp"

// The two forms of each view. Lists arrive sorted.
namespace muster::views {

/// In Muster's own words, whichever API the PodGroup has.
inline constexpr Words<GroupPhase, 5> kGroupPhases{{
    {"Pending", GroupPhase::Pending},
    {"Inqueue", GroupPhase::Inqueue},
    {"Running", GroupPhase::Running},
    {"Finished", GroupPhase::Finished},
    {"Failed", GroupPhase::Failed},
}};

std::string as_json(const std::vector<NodeView>& nodes);
std::string as_json(const std::vector<QueueView>& queues);
std::string as_json(const std::vector<GroupView>& groups);
std::string as_json(const PodView& pod);
std::string as_json(const std::vector<std::string>& differences);

std::string as_text(const std::vector<NodeView>& nodes);
std::string as_text(const std::vector<QueueView>& queues);
std::string as_text(const std::vector<GroupView>& groups);
std::string as_text(const PodView& pod);
std::string as_text(const std::vector<std::string>& differences);

}  // namespace muster::views
