#include "rl/environments/group.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "rl/environments/observation_parts.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

class Group final : public VectorEnvironment {
 public:
  explicit Group(std::vector<std::unique_ptr<Environment>> members)
      : members_(std::move(members)),
        randoms_(members_.size(), Random(0)),
        spec_(members_.front()->spec()) {
    for (const auto& member : members_) {
      const EnvironmentSpec own = member->spec();
      if (own.observations != spec_.observations || own.actions != spec_.actions) {
        throw InputError("the copies of an environment must have the same spec()");
      }
    }
  }

  EnvironmentSpec spec() const override { return spec_; }

  void reset(std::size_t copy, std::uint64_t seed, std::span<float> observation) override {
    randoms_.at(copy) = Random(seed);
    members_[copy]->reset(observation, randoms_[copy]);
  }

  void step(std::span<const std::size_t> copies, std::span<const float> actions,
            std::span<float> observations, std::span<Outcome> outcomes) override {
    const std::size_t action_size = spec_.actions.size();
    const std::size_t size = spec_.observations.size();
    for (std::size_t row = 0; row < copies.size(); ++row) {
      outcomes[row] = members_.at(copies[row])
                          ->step(Action(actions.subspan(row * action_size, action_size)),
                                 observations.subspan(row * size, size), randoms_[copies[row]]);
    }
  }

  Value save(std::size_t copy) const override {
    Value state = members_.at(copy)->save();
    if (state.is_null()) {
      return {};
    }
    return {{"random", std::bit_cast<std::int64_t>(randoms_[copy].state())},
            {"state", std::move(state)}};
  }

  void restore(std::size_t copy, const Value& state) override {
    const Value* random = state.find("random");
    const Value* own = state.find("state");
    if (random == nullptr || own == nullptr) {
      throw InputError("the environment was given a state that its save() did not make");
    }
    randoms_.at(copy) = Random(std::bit_cast<std::uint64_t>(random->as<std::int64_t>()));
    members_[copy]->restore(*own);
  }

  Image render(std::size_t copy) override { return members_.at(copy)->render(); }

 private:
  std::vector<std::unique_ptr<Environment>> members_;
  std::vector<Random> randoms_;
  EnvironmentSpec spec_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> make_group(const Catalog::EnvironmentMaker& make,
                                              const Config& config, std::size_t copies) {
  std::vector<std::unique_ptr<Environment>> members(copies);
  for (auto& member : members) {
    member = make(config);
    if (!member) {
      return nullptr;
    }
  }
  return std::make_unique<Group>(std::move(members));
}

void check_spec(const EnvironmentSpec& spec, const std::string& subject) {
  try {
    box(spec.observations.low, spec.observations.high);
    if (spec.observations.is_image() && spec.observations != pixels(spec.observations.image)) {
      throw InputError("make the space of pictures with rung::rl::pixels");
    }
    check_insets(spec.observations);
    if (!spec.actions.is_discrete()) {
      continuous(spec.actions.range.low, spec.actions.range.high);
    }
    const std::vector<int>& counts = spec.actions.choice_counts;
    if (!counts.empty() && (spec.actions.is_discrete() || counts.size() != spec.actions.size() ||
                            std::ranges::min(counts) < 0)) {
      throw InputError("make the space of several actions with rung::rl::action_tuple");
    }
    // A choice travels as a float.
    if (spec.observations.size() == 0 || spec.actions.size() == 0 || spec.time_limit < 0 ||
        std::accumulate(counts.begin(), counts.end(), std::int64_t{spec.actions.choices}) >
            1 << 24) {
      throw InputError(
          "it needs observations, actions (at most 16,777,216 choices) and a time limit from 0");
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} has a bad spec(): {}", subject, error.what()));
  }
}

}  // namespace rung::rl::detail
