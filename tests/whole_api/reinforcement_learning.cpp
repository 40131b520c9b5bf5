#include <rung/rl.hpp>
#include <rung/rl/mpi.hpp>

#include "whole_api.hpp"

namespace whole_api {
namespace {

namespace rl = rung::rl;

class OneCopy : public rl::Environment {
 public:
  rl::EnvironmentSpec spec() const override {
    const rl::ImageShape shape{.height = 8, .width = 8, .channels = 1};
    const rl::Box box{.low = {0}, .high = {1}, .image = shape};
    const rl::ActionSpace actions{.choices = 0, .range = box};
    are<std::size_t>(shape.size(), box.size(), actions.size());
    are<bool>(shape == box.image, rl::discrete(2) == rl::continuous({0}, {1}));
    return {.observations = rl::pixels(shape),
            .actions = actions,
            .clip_rewards = true,
            .notices = {"a notice"}};
  }
  void reset(std::span<float>, rung::Random&) override {}
  rl::Outcome step(rl::Action action, std::span<float>, rung::Random&) override {
    are<int>(action.index());
    are<float>(action[0]);
    are<rl::Action>(rl::Action(), rl::Action(action.values()));
    return {.reward = 1, .terminated = false, .truncated = false};
  }
  rung::Value save() const override { return {}; }
  void restore(const rung::Value&) override {}
  rung::Image render() override { return {}; }
};

class ManyCopies : public rl::VectorEnvironment {
 public:
  rl::EnvironmentSpec spec() const override { return {}; }
  void reset(std::size_t, std::uint64_t, std::span<float>) override {}
  void step(std::span<const std::size_t>, std::span<const float>, std::span<float>,
            std::span<rl::Outcome>) override {}
  rung::Value save(std::size_t) const override { return {}; }
  void restore(std::size_t, const rung::Value&) override {}
  rung::Image render(std::size_t) override { return {}; }
};

class Hooks : public rl::Callbacks {
 public:
  explicit Hooks(const rung::Config& /*callbacks_config*/) {}

  void on_episode_start(rl::Episode& episode) override {
    are<std::size_t>(episode.copy);
    are<std::int64_t>(episode.length);
    are<double>(episode.reward);
    are<std::span<const float>>(episode.observation);
    are<rl::Metrics>(episode.custom_metrics);
  }
  void on_episode_step(rl::Episode&, rl::Action, const rl::Outcome&) override {}
  void on_episode_end(rl::Episode&) override {}
  void on_postprocess_trajectory(const rl::Steps& steps, rl::Metrics& metrics) override {
    are<std::span<const float>>(steps.observations, steps.actions, steps.values);
    are<std::span<float>>(steps.rewards, steps.advantages, steps.value_targets);
    are<std::span<const std::uint8_t>>(steps.frames);
    metrics["steps"] = static_cast<double>(steps.size());
  }
  void on_sample_end(const rl::Steps&, rl::Metrics&) override {}
  void on_train_result(rung::Result&) override {}
};

rl::Catalog use_catalog() {
  const auto one = [](const rung::Config&) { return std::make_unique<OneCopy>(); };
  const auto many = [](const rung::Config&, std::size_t) { return std::make_unique<ManyCopies>(); };
  const auto model = [](const rl::ModelSpec& spec) {
    are<std::size_t>(spec.inputs, spec.outputs);
    are<rung::Config>(spec.options);
    are<rl::ImageShape>(spec.image);
    are<int>(spec.stage);
    return std::shared_ptr<rl::Model>();
  };
  const auto optimizer = [](const rung::Config&) {
    return rl::Optimizer{.slots = 1, .update = [](const rl::Update& update) {
                           are<std::span<float>>(update.weights, update.memory);
                           are<std::span<const float>>(update.gradients);
                           are<double>(update.learning_rate);
                           are<std::int64_t>(update.number);
                         }};
  };
  const auto hooks = [](const rung::Config& config) { return std::make_unique<Hooks>(config); };
  const auto algorithm = [](const rl::Catalog&) { return std::unique_ptr<rung::Trainable>(); };
  return rl::Catalog()
      .add_environment("one", one)
      .add_environment<OneCopy>("another")
      .add_vector_environment("many", many)
      .add_model("model", model)
      .add_optimizer("optimizer", optimizer)
      .add_callbacks("hooks", hooks)
      .add_callbacks<Hooks>("more_hooks")
      .add_preset("preset", {{"lr", 0.1}})
      .add_algorithm("algorithm", algorithm);
}

void use_policy(const rl::Catalog& catalog) {
  rl::Policy policy("checkpoint");
  policy = rl::Policy("checkpoint", catalog);
  policy.begin_episode();
  are<rl::EnvironmentSpec>(policy.spec());

  rung::Random random(1);
  const std::vector<float> observation{0};
  const rl::ChosenAction chosen = policy.act(observation);
  const rl::Action action = chosen;
  are<int>(chosen.index(), action.index());
  are<float>(chosen[0], policy.act(observation, random).values.front());

  const rl::EvaluationOptions evaluating{
      .episodes = 10, .seed = 1, .explore = true, .env = "one", .env_config = {}, .cpus = 2};
  const rl::PlayOptions playing{
      .episodes = 1, .seed = 1, .explore = true, .env = "one", .env_config = {}};
  are<rung::Result>(policy.evaluate(), policy.evaluate(evaluating), policy.play("policy.gif"),
                    policy.play("policy.gif", playing));
}

}  // namespace

void use_reinforcement_learning(int argc, char** argv) {
  const rl::Catalog catalog = use_catalog();
  are<rung::AnyTrainable>(rl::trainable("PPO"), rl::trainable("algorithm", catalog));
  rung::Registry registry;
  rl::add_to(registry);
  rl::add_to(registry, catalog);
  use_policy(catalog);

  // Only declared here: `rung-mpi` links it.
  static_assert(std::is_same_v<decltype(rl::mpi_main(argc, argv)), int>);
  static_assert(std::is_same_v<decltype(rl::mpi_main(argc, argv, catalog)), int>);
}

}  // namespace whole_api
