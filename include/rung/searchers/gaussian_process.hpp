#pragma once

#include <memory>
#include <string>

#include "rung/detail/learning_searcher.hpp"

namespace rung {

struct GaussianProcessOptions {
  /// Configs follow a Sobol sequence until so many trials have an outcome.
  int n_initial_points = 10;
  /// The most trials that the model holds: the best half, and a spread of the others. The cost of a
  /// suggestion grows with its cube.
  int max_points = 256;
  /// End once a finite space is used up. Otherwise configs then come again, but never before.
  bool never_repeat = false;
  /// The result field that tells how far a trial had got when it was stopped or paused. Empty
  /// means the scheduler's.
  std::string time_attr = {};
  /// Empty means the experiment's.
  Objective objective = Objective();

  /// Calls `visit(name, option)` for each, which is how `searcher_config` sets them.
  template <class Visit>
  void for_each_option(Visit visit) {
    visit("n_initial_points", n_initial_points);
    visit("max_points", max_points);
    visit("never_repeat", never_repeat);
    visit("time_attr", time_attr);
    visit("objective", objective);
  }
};

/// Bayesian optimisation with a Matern 5/2 kernel, fitted length scales and noise, and the
/// logarithm of the expected improvement (Ament et al. 2023). It finds the most in up to a few
/// hundred trials.
class GaussianProcess final : public detail::LearningSearcher {
 public:
  explicit GaussianProcess(GaussianProcessOptions options = {});

  std::string name() const override { return "gp"; }
  Value settings() const override;

 private:
  std::unique_ptr<detail::SearchModel> make_model(const detail::History& history) const override;

  GaussianProcessOptions options_;
};

}  // namespace rung
