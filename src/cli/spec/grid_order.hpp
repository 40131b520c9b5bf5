#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/space/points.hpp"
#include "rung/searchers/grid_search.hpp"

namespace rung::spec {

struct GridOrderOptions {
  GridSearchOptions grid = {};
  /// The options of a grid that changes slowest, wherever its path sorts. Ray sorts `run` after
  /// every path in `config`.
  std::vector<Config> slowest = {};
  /// One sample is one trial, not one pass, as for Ray's old `num_trials`.
  bool counts_trials = false;
};

/// `GridSearch`, for the two things that a file can say and a `Space` cannot.
class GridOrder final : public Searcher {
 public:
  explicit GridOrder(GridOrderOptions options) : options_(std::move(options)) {}

  std::string name() const override { return "grid"; }
  Value settings() const override { return GridSearch(options_.grid).settings(); }
  bool is_adaptive() const override { return false; }
  bool walks_grid() const override { return !options_.counts_trials; }

  void setup(const MethodContext& context) override {
    seed_ = context.seed;
    // A point that fixes nothing leaves every grid to be walked.
    walk_.emplace(context.space,
                  options_.slowest.empty() ? std::vector<Config>(1) : options_.slowest, true);
  }

  Suggestion suggest(const SearchRequest& request) const override {
    const std::int64_t size = walk_->num_trials();
    const std::uint64_t seed = detail::grid_seed(options_.grid, seed_, request, size);
    return Suggestion::of(walk_->config(request.index % size, seed));
  }

 private:
  GridOrderOptions options_;
  std::uint64_t seed_ = 0;
  std::optional<detail::Points> walk_;
};

}  // namespace rung::spec
