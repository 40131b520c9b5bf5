#include "rl/environments/built_in.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

#include "rl/environments/acrobot.hpp"
#include "rl/environments/cart_pole.hpp"
#include "rl/environments/catch.hpp"
#include "rl/environments/mountain_car.hpp"
#include "rl/environments/pendulum.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

/// Reads an `env_config` that may have no keys but the `known` ones.
class TaskOptions {
 public:
  TaskOptions(const Config& config, const std::vector<std::string>& known) : config_(config) {
    for (const Field& field : config.to_value().fields()) {
      if (std::ranges::find(known, field.key) == known.end()) {
        throw InputError(ErrorDetails{
            .key = "env_config/" + field.key,
            .message = fmt::format(
                "env_config/{} is unknown; {}", field.key,
                known.empty() ? "this environment has no options"
                              : rung::detail::suggest_names(field.key, known, "options"))});
      }
    }
  }

  bool flag(const std::string& key) const { return read(key, false); }

  double real(const std::string& key, double fallback) const {
    const double number = read(key, fallback);
    if (!std::isfinite(number)) {
      throw InputError(ErrorDetails{.key = "env_config/" + key,
                                    .message = fmt::format("env_config/{} is {}; it must be finite",
                                                           key, to_string(Value(number)))});
    }
    return number;
  }

 private:
  template <class T>
  T read(const std::string& key, T fallback) const {
    const Value* found = config_.find(key);
    return found == nullptr || found->is_null() ? fallback : found->as<T>("env_config/" + key);
  }

  Config config_;
};

template <std::int64_t TimeLimit>
std::unique_ptr<Environment> make_cart_pole(const Config& config) {
  const TaskOptions options(config, {"sutton_barto_reward"});
  return std::make_unique<CartPole>(CartPole::Options{
      .time_limit = TimeLimit, .sutton_barto_reward = options.flag("sutton_barto_reward")});
}

template <int Version>
std::unique_ptr<Environment> make_pendulum(const Config& config) {
  const TaskOptions options(config, {"g"});
  return std::make_unique<Pendulum>(
      Pendulum::Options{.gravity = options.real("g", 10), .turns_before_limit = Version == 0});
}

template <class Plain>
std::unique_ptr<Environment> make_plain(const Config& config) {
  const TaskOptions none(config, {});
  return std::make_unique<Plain>();
}

template <class Car>
std::unique_ptr<Environment> make_car(const Config& config) {
  const TaskOptions options(config, {"goal_velocity"});
  return std::make_unique<Car>(options.real("goal_velocity", 0));
}

}  // namespace

const std::map<std::string, Catalog::EnvironmentMaker, std::less<>>& built_in_environments() {
  static const std::map<std::string, Catalog::EnvironmentMaker, std::less<>> makers = {
      {"Acrobot-v1", make_plain<Acrobot>},
      {"CartPole-v0", make_cart_pole<200>},
      {"CartPole-v1", make_cart_pole<500>},
      {"Catch-v0", make_plain<Catch>},
      {"MountainCar-v0", make_car<MountainCar>},
      {"MountainCarContinuous-v0", make_car<ContinuousMountainCar>},
      {"Pendulum-v0", make_pendulum<0>},
      {"Pendulum-v1", make_pendulum<1>},
  };
  return makers;
}

}  // namespace rung::rl::detail
