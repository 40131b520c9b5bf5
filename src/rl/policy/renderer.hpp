#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>

#include "rl/base/pooled_thread.hpp"
#include "rl/policy/rendering.hpp"
#include "rung/trial.hpp"

namespace rung::rl::detail {

/// Renders a policy at intervals on a thread of its own, so that training never waits.
class Renderer {
 public:
  explicit Renderer(double seconds) : seconds_(seconds) {}
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer() { stop_.request_stop(); }

  /// False while a render is running.
  bool is_due() const;
  void start(PolicyPlan plan, std::shared_ptr<Learner> network, Catalog catalog, RenderJob job);
  /// Adds a finished render's metrics to the result. A failed render only gives a warning.
  void report(Result& result, Trial& trial);

  static void describe(const RenderJob& job, EpisodeLog played, Result& result);

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_;
  std::optional<Clock::time_point> began_;
  RenderJob job_;
  bool is_under_way_ = false;
  EpisodeLog played_{1};
  std::stop_source stop_;
  PooledThread thread_{PooledThread::Role::Rendering};
};

}  // namespace rung::rl::detail
