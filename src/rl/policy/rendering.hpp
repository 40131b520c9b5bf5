#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>

#include "rl/policy/saved_policy.hpp"
#include "rl/sampling/episode_log.hpp"

namespace rung::rl::detail {

struct RenderJob {
  std::filesystem::path gif_file = {};
  /// Where it is then copied to, if anywhere.
  std::string upload_dir = {};
  std::int64_t episodes = 1;
  std::int64_t max_steps = 10'000;
  std::uint64_t seed = 0;
  /// Ends the render early. The frames so far are kept.
  std::stop_token stop = {};
};

/// Plays episodes one after another. The file appears once it is whole.
EpisodeLog render_episodes(PolicyPlan plan, Inference& network, const Catalog& catalog,
                           const RenderJob& job);

}  // namespace rung::rl::detail
