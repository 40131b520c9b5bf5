// A user's plug-in with an environment of its own.

#include "rung/plugin.hpp"
#include "rung/rl.hpp"

namespace {

/// Shows one of two signs, and pays `prize` for naming it.
class Guess final : public rung::rl::Environment {
 public:
  explicit Guess(const rung::Config& options) : prize_(options.get_or("prize", 1.0)) {}

  rung::rl::EnvironmentSpec spec() const override {
    return {.observations = rung::rl::box({-1}, {1}), .actions = rung::rl::discrete(2)};
  }

  void reset(std::span<float> observation, rung::Random& random) override {
    sign_ = static_cast<int>(random.below(2));
    observation[0] = sign_ == 0 ? -1.0F : 1.0F;
  }

  rung::rl::Outcome step(rung::rl::Action action, std::span<float> observation,
                         rung::Random& /*random*/) override {
    observation[0] = 0;
    return {.reward = action.index() == sign_ ? prize_ : 0, .terminated = true};
  }

 private:
  double prize_;
  int sign_ = 0;
};

}  // namespace

RUNG_PLUGIN(registry) {
  rung::rl::add_to(registry, rung::rl::Catalog().add_environment<Guess>("Guess"));
}
