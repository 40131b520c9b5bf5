#pragma once

#include <chrono>
#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <thread>

#include "rl/rendering/filming.hpp"
#include "rung/trial.hpp"

namespace rung::rl::detail {

/// Films a policy now and then on a thread of its own, so that training never waits.
class Renderer {
 public:
  explicit Renderer(double seconds) : seconds_(seconds) {}

  /// Never while one is under way.
  bool is_due() const;
  void start(PolicyPlan plan, std::unique_ptr<Learner> network, Catalog catalog, Shoot shoot);
  /// Tells of one that has ended. A failure is only a warning.
  void report(Result& result, Trial& trial);

  static void describe(const Shoot& shoot, EpisodeLog played, Result& result);

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_;
  std::optional<Clock::time_point> began_;
  Shoot shoot_;
  std::future<EpisodeLog> played_;
  std::jthread thread_;
};

}  // namespace rung::rl::detail
