#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rl/settings/settings.hpp"
#include "rung/result.hpp"

namespace rung::rl::detail {

inline constexpr std::string_view learner_stats = "info/learner/default_policy/learner_stats/";

/// Sets the counts under each name that RLlib has had for them.
void set_counters(Result& result, std::int64_t sampled, std::int64_t trained,
                  std::int64_t episodes);

/// The numbers that a built-in algorithm can report, in the form of `Preflight::result_fields`.
std::vector<std::string> result_fields_of(const std::string& algorithm, const Settings& settings);

}  // namespace rung::rl::detail
