#pragma once

#include <cstdint>
#include <string>

#include "rung/random.hpp"
#include "rung/searcher.hpp"

namespace rung {

struct GridSearchOptions {
  /// Draw the random parameters once for each pass through the grid, not once for each trial.
  bool constant_grid_search = false;

  /// Calls `visit(name, option)` for each, which is how `searcher_config` sets them.
  template <class Visit>
  void for_each_option(Visit visit) {
    visit("constant_grid_search", constant_grid_search);
  }
};

namespace detail {

/// What the parameters beside a grid of `size` points are drawn from.
inline std::uint64_t grid_seed(const GridSearchOptions& options, std::uint64_t searcher_seed,
                               const SearchRequest& request, std::int64_t size) {
  const auto pass = static_cast<std::uint64_t>(request.index / size);
  return options.constant_grid_search ? derive_seed(derive_seed(searcher_seed, "grid pass"), pass)
                                      : request.seed;
}

}  // namespace detail

/// Walks the grid `num_samples` times and draws the other parameters at random, as Ray's
/// `BasicVariantGenerator` does. Without grids it is random search.
class GridSearch final : public Searcher {
 public:
  GridSearch() = default;
  explicit GridSearch(GridSearchOptions options) : options_(options) {}

  std::string name() const override { return "grid"; }
  Value settings() const override {
    return {{"constant_grid_search", options_.constant_grid_search}};
  }
  bool is_adaptive() const override { return false; }
  bool walks_grid() const override { return true; }
  void setup(const MethodContext& context) override { context_ = context; }

  Suggestion suggest(const SearchRequest& request) const override {
    const std::int64_t size = context_.space.grid_size();
    const std::uint64_t seed = detail::grid_seed(options_, context_.seed, request, size);
    return Suggestion::of(context_.space.grid_point(request.index % size, seed));
  }

 private:
  GridSearchOptions options_;
  MethodContext context_;
};

}  // namespace rung
