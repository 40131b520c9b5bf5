#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>

#include "rl/base/kept_thread.hpp"
#include "rl/policy/filming.hpp"
#include "rung/trial.hpp"

namespace rung::rl::detail {

/// Films a policy now and then on a thread of its own, so that training never waits.
class Renderer {
 public:
  explicit Renderer(double seconds) : seconds_(seconds) {}
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer() { stop_.request_stop(); }

  /// Never while one is under way.
  bool is_due() const;
  void start(PolicyPlan plan, std::shared_ptr<Learner> network, Catalog catalog, Shoot shoot);
  /// Tells of one that has ended. A failure is only a warning.
  void report(Result& result, Trial& trial);

  static void describe(const Shoot& shoot, EpisodeLog played, Result& result);

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_;
  std::optional<Clock::time_point> began_;
  Shoot shoot_;
  bool is_under_way_ = false;
  EpisodeLog played_{1};
  std::stop_source stop_;
  KeptThread thread_{KeptThread::Duty::Rendering};
};

}  // namespace rung::rl::detail
