#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>

#include "rl/policy/saved_policy.hpp"
#include "rl/sampling/episode_log.hpp"

namespace rung::rl::detail {

struct Shoot {
  std::filesystem::path gif_file = {};
  /// Where it is then copied to, if anywhere.
  std::string upload_dir = {};
  std::int64_t episodes = 1;
  std::int64_t max_steps = 10'000;
  std::uint64_t seed = 0;
  /// Ends it early, with the frames so far.
  std::stop_token stop = {};
};

/// Plays episodes one after another. The file appears once it is whole.
EpisodeLog film(PolicyPlan plan, Inference& network, const Catalog& catalog, const Shoot& shoot);

}  // namespace rung::rl::detail
