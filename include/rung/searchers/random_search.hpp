#pragma once

#include <string>

#include "rung/searcher.hpp"

namespace rung {

/// Draws `num_samples` configs independently, treating grids as choices.
class RandomSearch final : public Searcher {
 public:
  std::string name() const override { return "random"; }
  bool is_adaptive() const override { return false; }
  void setup(const MethodContext& context) override { space_ = context.space; }

  Suggestion suggest(const SearchRequest& request) const override {
    return Suggestion::of(space_.sample(request.seed));
  }

 private:
  Space space_;
};

}  // namespace rung
