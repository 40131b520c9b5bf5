#pragma once

#include <memory>
#include <string>

#include "rung/detail/learning_searcher.hpp"

namespace rung {

struct TpeOptions {
  /// Configs follow a Sobol sequence until so many trials have an outcome.
  int n_initial_points = 10;
  /// The share of the trials that count as good, of which at most 25 are used.
  double gamma = 0.15;
  /// Drawn for each suggestion. More make it greedier.
  int n_candidates = 24;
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
    visit("gamma", gamma);
    visit("n_candidates", n_candidates);
    visit("never_repeat", never_repeat);
    visit("time_attr", time_attr);
    visit("objective", objective);
  }
};

/// The tree-structured Parzen estimator (Bergstra et al. 2011) with joint kernels: it suggests what
/// is likely among the good trials and unlikely among the others, which include those still
/// running. It takes several objectives, and suits many trials and deeply conditional spaces.
class Tpe final : public detail::LearningSearcher {
 public:
  explicit Tpe(TpeOptions options = {});

  std::string name() const override { return "tpe"; }
  Value settings() const override;

 private:
  std::unique_ptr<detail::SearchModel> make_model(const detail::History& history) const override;

  TpeOptions options_;
};

}  // namespace rung
