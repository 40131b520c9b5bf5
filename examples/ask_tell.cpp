// A host that owns its loop asks for configs and tells their outcomes. This one tunes gradient
// descent with momentum on a narrow valley, and drops the runs that fall behind.

#include <iostream>
#include <rung/rung.hpp>

namespace {

class Descent {
 public:
  explicit Descent(const rung::Config& config)
      : rate_(config.get<double>("rate")), momentum_(config.get<double>("momentum")) {}

  /// Moves downhill on x^2 + 20 y^2, and returns the new height.
  double step() {
    speed_x_ = (momentum_ * speed_x_) - (rate_ * 2 * x_);
    speed_y_ = (momentum_ * speed_y_) - (rate_ * 40 * y_);
    x_ += speed_x_;
    y_ += speed_y_;
    return (x_ * x_) + (20 * y_ * y_);
  }

 private:
  double rate_;
  double momentum_;
  double x_ = 1;
  double y_ = 1;
  double speed_x_ = 0;
  double speed_y_ = 0;
};

}  // namespace

int main() {
  rung::Study study({
      .space = {{"rate", rung::loguniform(1e-4, 1)}, {"momentum", rung::uniform(0, 1)}},
      .objective = rung::minimize("height"),
      .num_samples = 200,
      .scheduler = rung::AsyncHyperBand({.max_t = 64, .grace_period = 4}),
  });

  while (const auto trial = study.ask()) {
    Descent descent(trial->config);
    while (study.report(trial->id, {{"height", descent.step()}}) == rung::Decision::Continue) {
    }
    study.tell(trial->id);
  }

  const rung::Analysis analysis = study.snapshot();
  std::cout << "best: " << analysis.best().config << '\n'
            << "height: " << analysis.best().outcome().at("height") << '\n'
            << "steps: " << study.progress().results << " of " << 200 * 64 << '\n';
}
