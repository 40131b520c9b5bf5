#pragma once

#include <memory>
#include <string>

#include "rung/detail/learning_searcher.hpp"

namespace rung {

struct CmaEsOptions {
  /// Outcomes for each update; 0 means 4 + 3 ln(dimensions). It doubles at each restart.
  int population = 0;
  /// The first standard deviation, as a share of each range.
  double sigma = 0.2;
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
    visit("population", population);
    visit("sigma", sigma);
    visit("never_repeat", never_repeat);
    visit("time_attr", time_attr);
    visit("objective", objective);
  }
};

/// The covariance matrix adaptation evolution strategy (Hansen 2016), which never waits for a
/// generation to end. It suits thousands of trials over numbers that interact.
class CmaEs final : public detail::LearningSearcher {
 public:
  explicit CmaEs(CmaEsOptions options = {});

  std::string name() const override { return "cmaes"; }
  Value settings() const override;

 private:
  std::unique_ptr<detail::SearchModel> make_model(const detail::History& history) const override;

  CmaEsOptions options_;
};

}  // namespace rung
