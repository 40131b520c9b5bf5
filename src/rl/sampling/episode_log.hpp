#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "rung/result.hpp"
#include "rung/rl/callbacks.hpp"

namespace rung::rl::detail {

Value serialize(const Metrics& metrics);
Metrics metrics_from(const Value& saved);

/// The latest finished episodes, and what callbacks have measured since the last result.
class EpisodeLog {
 public:
  struct Entry {
    double reward = 0;
    std::int64_t length = 0;
    Metrics metrics = {};
  };

  explicit EpisodeLog(std::size_t window) : window_(window) {}

  void add(const Episode& episode);
  void add(const Metrics& metrics);
  /// Takes over the other's episodes, in their order. Its window must not have filled and moved on.
  void add(const EpisodeLog& other);
  /// As `add`, but first empties the window, and leaves the count of episodes as it is.
  void replace_latest(const EpisodeLog& other);
  /// All episodes so far, including those that have left the window.
  std::int64_t episodes() const { return episodes_; }
  /// Counts episodes whose rewards and lengths are not known.
  void count_unlisted(std::int64_t episodes) { episodes_ += episodes; }
  std::size_t window() const { return window_; }
  /// 0 is the newest.
  const Entry& latest(std::size_t age) const {
    return entries_.at((next_ + window_ - 1 - age) % window_);
  }

  /// Sets `episode_reward_mean` and its like, which are NaN before the first episode.
  void report(Result& result, const std::string& prefix);
  /// Copies the episode metrics to the names that later versions of RLlib use.
  static void add_aliases(Result& result, const std::string& prefix);

  Value save() const;
  /// With `forgets`, only the count carries on.
  void restore(const Value& metadata, bool forgets);

 private:
  std::size_t window_;
  std::int64_t episodes_ = 0;
  /// A ring, in which `next_` is the oldest.
  std::vector<Entry> entries_;
  std::size_t next_ = 0;
  std::vector<Metrics> measured_;
};

}  // namespace rung::rl::detail
