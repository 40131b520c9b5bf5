// A scheduler of one's own. `decide` is const and only `on_result` remembers, which is all that
// rung needs to resume it exactly; `check_scheduler` tests that.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <rung/conformance.hpp>
#include <rung/rung.hpp>
#include <string>
#include <unordered_map>

namespace {

/// Stops a trial that has not beaten its own best score for `patience` steps.
class Patience final : public rung::Scheduler {
 public:
  explicit Patience(std::int64_t patience) : patience_(patience) {}

  std::string name() const override { return "Patience"; }
  rung::Value settings() const override { return {{"patience", patience_}}; }
  void setup(const rung::MethodContext& context) override { objective_ = context.objective; }

  rung::Decision decide(const rung::TrialInfo& trial, const rung::Result& result,
                        const rung::TrialBoard& /*board*/) const override {
    const bool stale = result.step() - best_with(trial.id, result).step >= patience_;
    return stale ? rung::Decision::Stop : rung::Decision::Continue;
  }

  void on_result(const rung::TrialInfo& trial, const rung::Result& result,
                 rung::Decision /*decision*/) override {
    best_.insert_or_assign(trial.id, best_with(trial.id, result));
  }

 private:
  struct Best {
    double score = std::nan("");  // Every number outranks it.
    std::int64_t step = 0;
  };

  /// The trial's best once this result is counted. A result may lack the metric.
  Best best_with(rung::TrialId trial, const rung::Result& result) const {
    const Best before = best_.contains(trial) ? best_.at(trial) : Best{};
    const auto score = objective_.score(result);
    return score && rung::outranks(*score, before.score) ? Best{*score, result.step()} : before;
  }

  std::int64_t patience_;
  rung::Objective objective_;
  std::unordered_map<rung::TrialId, Best> best_;
};

/// A loss that falls until step `turn` and then rises, as when a model overfits.
void overfit(const rung::Config& config, rung::Trial& trial) {
  const int turn = config.get<int>("turn");
  for (int step = 1; trial.report({{"loss", std::abs(step - turn)}}); ++step) {
  }
}

}  // namespace

int main() {
  const rung::ConformanceReport report = rung::check_scheduler(Patience(3));
  std::cout << report << '\n';

  const rung::Analysis analysis = rung::run({
      .trainable = overfit,
      .space = {{"turn", rung::grid({5, 10, 20})}},
      .objective = rung::minimize("loss"),
      .scheduler = Patience(3),
  });
  for (const rung::TrialInfo& trial : analysis.trials()) {
    std::cout << "turn " << trial.config.at("turn") << ": stopped at step "
              << trial.last_result.step() << '\n';
  }
  return report.passed() ? 0 : 1;
}
