#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "rung/detail/checks.hpp"
#include "rung/detail/running_quantile.hpp"

namespace rung::detail {

/// Learning curves, and the exact median of their running means at any time.
///
/// Finding it takes a pass over the curves. But trials that count steps all ask about the same few
/// times, so for those the median is kept up to date as curves pass them, and costs nothing to
/// read.
class RunningMeans {
 public:
  struct Median {
    std::size_t peers = 0;
    double value = 0;
  };

  /// Readings before `start` count in no mean.
  explicit RunningMeans(double start) : start_(start) {}

  /// Over the curves, other than `own`, that have reached `time` and have a reading by then.
  Median median(double time, std::size_t own) const {
    const bool includes_own = own < curves_.size() && curves_[own].latest >= time;
    if (const auto kept = kept_.find(time); kept != kept_.end() && !includes_own) {
      return summarise(kept->second);
    }
    return summarise(gather(time, own));
  }

  void add(std::size_t index, Reading reading) {
    curves_.resize(std::max(curves_.size(), index + 1));
    Curve& curve = curves_[index];
    const double before = std::exchange(curve.latest, reading.time);
    if (reading.time >= start_) {
      curve.insert(reading);
    }
    ++readings_;
    if (reading.time <= before) {
      forget_from(reading.time);
      return;
    }
    for (auto kept = kept_.upper_bound(before); kept != kept_.end() && kept->first <= reading.time;
         ++kept) {
      if (const std::optional<double> mean = curve.mean(kept->first)) {
        kept->second.add(*mean);
        ++kept_means_;
      }
    }
    // Times that are not whole come from a clock, and nobody will ask about them again.
    const bool may_recur = reading.time >= start_ && reading.time == std::floor(reading.time);
    if (may_recur && kept_means_ < 4 * readings_ && !kept_.contains(reading.time)) {
      const auto kept = kept_.emplace(reading.time, gather(reading.time, curves_.size())).first;
      kept_means_ += kept->second.size();
    }
    // Irregular times would otherwise make the kept medians outgrow the curves.
    if (kept_means_ > 8 * readings_) {
      forget_from(start_);
    }
  }

 private:
  static constexpr double worst = -std::numeric_limits<double>::infinity();

  struct Curve {
    struct Point {
      Reading reading;
      double sum = 0;
    };

    auto after(double time) const {
      return std::ranges::upper_bound(points, time, {},
                                      [](const Point& p) { return p.reading.time; });
    }

    void insert(Reading reading) {
      for (auto point = points.insert(after(reading.time), {reading}); point != points.end();
           ++point) {
        point->sum = point->reading.score + (point == points.begin() ? 0 : std::prev(point)->sum);
      }
    }

    /// A NaN in the window makes the curve the worst peer.
    std::optional<double> mean(double time) const {
      const auto end = after(time);
      if (end == points.begin()) {
        return std::nullopt;
      }
      const double sum = std::prev(end)->sum;
      return std::isnan(sum) ? worst : sum / static_cast<double>(end - points.begin());
    }

    /// The time of the most recent reading, which a retry can move back.
    double latest = worst;
    /// Sorted by time.
    std::vector<Point> points;
  };

  static Median summarise(const RunningQuantile& means) {
    return {.peers = means.size(), .value = means.size() > 0 ? means.value() : worst};
  }

  RunningQuantile gather(double time, std::size_t skipped) const {
    RunningQuantile means(0.5);
    for (std::size_t index = 0; index < curves_.size(); ++index) {
      if (index != skipped && curves_[index].latest >= time) {
        if (const std::optional<double> mean = curves_[index].mean(time)) {
          means.add(*mean);
        }
      }
    }
    return means;
  }

  void forget_from(double time) {
    for (auto kept = kept_.lower_bound(time); kept != kept_.end(); kept = kept_.erase(kept)) {
      kept_means_ -= kept->second.size();
    }
  }

  double start_;
  std::vector<Curve> curves_;
  std::map<double, RunningQuantile> kept_;
  std::size_t readings_ = 0;
  std::size_t kept_means_ = 0;
};

}  // namespace rung::detail
