#pragma once

// Networks, batches and checks for setting a learner beside LibTorch on the CPU.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "rl/networks/torch_backend.hpp"
#include "rl/sampling/exploration.hpp"
#include "rung/random.hpp"

namespace rung::rl::detail::rig {

using Floats = std::vector<float>;
using MakeLearner = std::function<std::unique_ptr<Learner>(const LearnerSpec&)>;

inline Floats normals(std::size_t count, Random& random, double spread = 1) {
  Floats numbers(count);
  std::ranges::generate(numbers, [&] { return static_cast<float>(spread * random.normal()); });
  return numbers;
}

/// Within `tolerance` of the largest expected number.
inline testing::AssertionResult close(const Floats& actual, const Floats& expected,
                                      float tolerance = 1e-4F) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " numbers for " << expected.size();
  }
  float largest = 0;
  for (const float number : expected) {
    largest = std::max(largest, std::abs(number));
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!(std::abs(actual[i] - expected[i]) <= tolerance * largest + 1e-6F)) {
      return testing::AssertionFailure() << '[' << i << "] " << actual[i] << " for " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

inline std::map<std::string, Network> policy_networks() {
  using enum Activation;
  return {
      {"split tanh", {.inputs = 4, .outputs = 2, .policy = {64, 64}, .value = {64, 64}}},
      {"shared relu", {.inputs = 17, .outputs = 19, .shared = {33, 7}, .shared_activation = Relu}},
      {"no hidden layer", {.inputs = 1, .outputs = 3}},
      {"gaussian, shared linear and split elu",
       {.inputs = 3,
        .outputs = 4,
        .head = Head::Gaussian,
        .shared = {21},
        .policy = {5},
        .value = {49, 1},
        .shared_activation = Linear,
        .branch_activation = Elu}},
      {"free log std",
       {.inputs = 5,
        .outputs = 6,
        .head = Head::Gaussian,
        .shared = {15},
        .has_free_log_std = true}},
      {"squashed mean",
       {.inputs = 3,
        .outputs = 2,
        .head = Head::Gaussian,
        .policy = {30, 17},
        .value = {9},
        .branch_activation = Relu,
        .has_free_log_std = true,
        .squashes_mean = true}},
      {"several choices",
       {.inputs = 4,
        .outputs = 24,
        .head = Head::MultiAction,
        .shared = {9},
        .choice_counts = {2, 19, 3}}},
      {"choices among reals",
       {.inputs = 3,
        .outputs = 9,
        .head = Head::MultiAction,
        .policy = {7},
        .choice_counts = {0, 3, 0, 2}}},
      {"a choice and squashed means",
       {.inputs = 3,
        .outputs = 7,
        .head = Head::MultiAction,
        .shared = {6},
        .has_free_log_std = true,
        .squashes_mean = true,
        .choice_counts = {0, 0, 3}}},
  };
}

inline std::map<std::string, Network> q_networks() {
  return {
      {"plain",
       {.inputs = 6, .outputs = 3, .head = Head::QValues, .has_value = false, .shared = {35, 18}}},
      {"dueling",
       {.inputs = 4,
        .outputs = 5,
        .head = Head::QValues,
        .shared = {20},
        .policy = {13},
        .value = {13},
        .branch_activation = Activation::Relu}},
  };
}

inline std::map<std::string, PolicyLoss> policy_losses() {
  using enum PolicyLoss::Surrogate;
  return {
      {"summed actor-critic",
       {.surrogate = LogProb, .value_coeff = 0.5, .entropy_coeff = 0.1F, .is_summed = true}},
      {"clipped",
       {.surrogate = ClippedRatio,
        .clip = 0.2F,
        .value_coeff = 0.7F,
        .value_clip = 1,
        .entropy_coeff = 0.05F,
        .kl_coeff = 0.3F}},
      {"weighted",
       {.surrogate = WeightedLogProb, .clip = 1.1F, .value_coeff = 0.5, .entropy_coeff = 0.01F}},
      {"penalty", {.surrogate = Ratio, .value_coeff = 1, .kl_coeff = 2}},
      {"penalty by episode",
       {.surrogate = Ratio,
        .value_coeff = 1,
        .kl_coeff = 0.5,
        .kl_by_episode = true,
        .kl_cutoff = 0.05F,
        .kl_cutoff_coeff = 10}},
  };
}

inline std::map<std::string, OptimizerRule> optimizer_rules() {
  using enum OptimizerRule::Kind;
  const auto sum_and_step = [](const Update& update) {
    for (std::size_t i = 0; i < update.weights.size(); ++i) {
      update.memory[i] += update.gradients[i];
      update.weights[i] -= static_cast<float>(update.learning_rate) * update.memory[i] /
                           static_cast<float>(update.number);
    }
  };
  // A small epsilon would blow the rounding of a gradient near 0 up into a whole step.
  return {
      {"adam", {.kind = Adam, .beta1 = 0.8, .beta2 = 0.95, .epsilon = 1e-3}},
      {"clipped adam", {.kind = Adam, .epsilon = 1e-3, .max_norm = 0.1F}},
      {"rmsprop below its clip", {.kind = RmsProp, .beta2 = 0.9, .epsilon = 1e-2, .max_norm = 1e3}},
      {"momentum", {.kind = Sgd, .beta1 = 0.9}},
      {"custom",
       {.kind = Custom, .max_norm = 0.1F, .custom = {.slots = 1, .update = sum_and_step}}},
  };
}

/// No weight is 0, so every term of a gradient counts.
inline Floats drawn_weights(const Network& network, std::uint64_t seed = 1) {
  Random random(seed);
  Floats weights = initial_weights(network, {.policy_gain = 0.4, .value_gain = 1}, random);
  std::ranges::transform(weights, normals(weights.size(), random, 0.05), weights.begin(),
                         std::plus());
  return weights;
}

inline std::unique_ptr<Learner> started(const MakeLearner& make, const LearnerSpec& spec) {
  std::unique_ptr<Learner> learner = make(spec);
  if (!spec.make_model) {
    learner->set_weights(drawn_weights(spec.network));
  }
  return learner;
}

inline Floats outputs_of(Learner& learner, const Network& network, const Floats& observations) {
  Floats outputs(observations.size() / network.inputs * network.outputs);
  learner.infer({observations}, outputs, {});
  return outputs;
}

/// Steps of a policy close to the learner's, so that ratios fall on both sides of a clip.
struct Sample {
  static constexpr std::size_t rows = 301;

  Sample(Learner& learner, const Network& network) {
    Random random(2);
    observations = normals(rows * network.inputs, random);
    old_outputs = outputs_of(learner, network, observations);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span old = std::span(old_outputs).subspan(row * network.outputs, network.outputs);
      // The first two episodes stay under the cut-off of the KL, and the last two pass it.
      for (float& output : old) {
        output += static_cast<float>(random.normal() * (row < 40 ? 0.03 : 0.4));
      }
      old_log_probs.push_back(draw_action(network, old, random));
    }
    advantages = normals(rows, random);
    targets = normals(rows, random);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 1; i < rows; ++i) {
      std::swap(order[i], order[random.below(i + 1)]);
    }
  }

  PolicyBatch batch() const {
    return {observations, actions, old_outputs, old_log_probs, advantages, targets, episode_ends};
  }

  // These add an action, and return its log probability.
  float draw_action(const Network& network, std::span<const float> outputs, Random& random) {
    if (network.head != Head::MultiAction) {
      return network.head == Head::Gaussian ? draw_point(outputs, random)
                                            : draw_choice(outputs, random);
    }
    const Distribution policy(network);
    actions.resize(actions.size() + policy.action_size());
    return choose_action(policy, {.samples = true}, outputs,
                         std::span(actions).last(policy.action_size()), random);
  }

  float draw_choice(std::span<const float> logits, Random& random) {
    const std::size_t choice = random.below(logits.size());
    actions.push_back(static_cast<float>(choice));
    float sum = 0;
    for (const float logit : logits) {
      sum += std::exp(logit);
    }
    return logits[choice] - std::log(sum);
  }

  float draw_point(std::span<const float> outputs, Random& random) {
    const std::size_t size = outputs.size() / 2;
    float log_prob = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const auto deviation = static_cast<float>(random.normal());
      actions.push_back(outputs[i] + deviation * std::exp(outputs[size + i]));
      log_prob -= deviation * deviation / 2 + outputs[size + i] + 0.9189385F;
    }
    return log_prob;
  }

  Floats observations, actions, old_outputs, old_log_probs, advantages, targets;
  std::vector<std::size_t> episode_ends = {1, 40, 250, rows};
  std::vector<std::int64_t> order = std::vector<std::int64_t>(rows);
};

/// Three minibatches of the clipped loss.
inline void train(Learner& learner, const Sample& sample) {
  learner.load(sample.batch());
  learner.reorder(sample.order);
  for (std::size_t begin = 0; begin < 300; begin += 100) {
    learner.differentiate(policy_losses().at("clipped"), begin, begin + 100);
    learner.descend(0.01);
  }
}

inline void expect_same_reports(Learner& learner, Learner& reference) {
  const LossReport actual = learner.take_report();
  const LossReport expected = reference.take_report();
  for (const auto term : {&LossReport::total, &LossReport::policy, &LossReport::value,
                          &LossReport::entropy, &LossReport::kl, &LossReport::gradient_norm}) {
    EXPECT_NEAR(actual.*term, expected.*term, 1e-4 * std::abs(expected.*term) + 1e-5);
  }
}

/// Part by part, so that a small gradient cannot hide behind a large one.
inline void expect_same_gradients(const Learner& learner, const Learner& reference) {
  const Floats actual = learner.gradients();
  const Floats expected = reference.gradients();
  ASSERT_EQ(actual.size(), expected.size());
  std::ptrdiff_t begin = 0;
  for (const Part& part : reference.layout()) {
    const std::ptrdiff_t end = begin + static_cast<std::ptrdiff_t>(part.size());
    EXPECT_TRUE(close({actual.begin() + begin, actual.begin() + end},
                      {expected.begin() + begin, expected.begin() + end}))
        << part.name;
    begin = end;
  }
}

inline void expect_reference_policy_gradients(const MakeLearner& make) {
  for (const auto& [network_name, network] : policy_networks()) {
    SCOPED_TRACE(network_name);
    const auto learner = started(make, {.network = network});
    const auto reference = started(torch_backend().make_learner, {.network = network});
    EXPECT_EQ(learner->layout(), reference->layout());
    EXPECT_EQ(learner->weights(), reference->weights());

    const Sample sample(*reference, network);
    Floats outputs(Sample::rows * network.outputs);
    Floats values(Sample::rows);
    Floats expected_values(Sample::rows);
    reference->infer({sample.observations}, outputs, expected_values);
    learner->infer({sample.observations}, outputs, values);
    EXPECT_TRUE(close(outputs, outputs_of(*reference, network, sample.observations)));
    EXPECT_TRUE(close(values, expected_values));

    for (const auto& [loss_name, loss] : policy_losses()) {
      SCOPED_TRACE(loss_name);
      for (Learner* each : {learner.get(), reference.get()}) {
        each->load(sample.batch());
        each->differentiate(loss, 0, Sample::rows);
        if (!loss.kl_by_episode) {
          each->reorder(sample.order);
          each->differentiate(loss, 7, 8);
          each->differentiate(loss, 50, 201);
        }
      }
      expect_same_gradients(*learner, *reference);
      expect_same_reports(*learner, *reference);
    }
  }
}

inline void expect_reference_q_gradients(const MakeLearner& make) {
  for (const auto& [name, network] : q_networks()) {
    SCOPED_TRACE(name);
    const auto learner = started(make, {.network = network});
    const auto reference = started(torch_backend().make_learner, {.network = network});
    const Sample sample(*reference, network);
    EXPECT_TRUE(close(outputs_of(*learner, network, sample.observations),
                      outputs_of(*reference, network, sample.observations)));

    Floats weights = sample.advantages;
    std::ranges::transform(weights, weights.begin(), [](float x) { return std::abs(x); });
    const QBatch batch = {sample.observations, sample.actions, sample.targets, weights};
    Floats errors(Sample::rows);
    Floats expected_errors(Sample::rows);
    learner->differentiate(batch, errors);
    reference->differentiate(batch, expected_errors);
    EXPECT_TRUE(close(errors, expected_errors));
    expect_same_gradients(*learner, *reference);
    expect_same_reports(*learner, *reference);
  }
}

inline void expect_reference_updates(const MakeLearner& make) {
  const Network network = policy_networks().at("squashed mean");
  const auto change_of = [&](const Learner& learner) {
    Floats change = learner.weights();
    std::ranges::transform(change, drawn_weights(network), change.begin(), std::minus());
    return change;
  };
  for (const auto& [name, rule] : optimizer_rules()) {
    SCOPED_TRACE(name);
    const LearnerSpec spec = {.network = network, .optimizer = rule};
    const auto learner = started(make, spec);
    const auto reference = started(torch_backend().make_learner, spec);
    const Sample sample(*reference, network);
    train(*learner, sample);
    train(*reference, sample);
    EXPECT_TRUE(close(change_of(*learner), change_of(*reference), 1e-3F));
    EXPECT_TRUE(close(learner->optimizer_state().memory, reference->optimizer_state().memory));
    expect_same_reports(*learner, *reference);

    // Each goes on from the state of the other.
    const auto heir = make(spec);
    const auto reference_heir = torch_backend().make_learner(spec);
    heir->set_weights(reference->weights());
    heir->set_optimizer_state(reference->optimizer_state());
    reference_heir->set_weights(learner->weights());
    reference_heir->set_optimizer_state(learner->optimizer_state());
    for (Learner* each : {heir.get(), reference_heir.get(), reference.get()}) {
      train(*each, sample);
      EXPECT_EQ(each->optimizer_state().updates, 6);
    }
    EXPECT_TRUE(close(change_of(*heir), change_of(*reference), 1e-3F));
    EXPECT_TRUE(close(change_of(*reference_heir), change_of(*reference), 1e-3F));
  }
}

/// As under A3C. The source changes straight after each copy, which a GPU must order.
inline void expect_relayed_updates_to_match(const MakeLearner& make) {
  const LearnerSpec spec = {.network = policy_networks().at("split tanh")};
  const auto alone = started(make, spec);
  const auto shared = started(make, spec);
  const auto worker = make(spec);
  const Sample sample(*alone, spec.network);
  const PolicyLoss loss = policy_losses().at("summed actor-critic");
  alone->load(sample.batch());
  worker->load(sample.batch());
  for (std::size_t begin = 0; begin < 250; begin += 5) {
    alone->differentiate(loss, begin, begin + 50);
    alone->descend(0.001);
    worker->copy_weights(*shared);
    worker->differentiate(loss, begin, begin + 50);
    shared->copy_gradients(*worker);
    worker->differentiate(loss, 0, 1);
    shared->descend(0.001);
  }
  EXPECT_NE(alone->weights(), drawn_weights(spec.network));
  EXPECT_TRUE(close(shared->weights(), alone->weights(), 1e-5F));

  // As under BA3C's synchronous trainer.
  const PolicyLoss mean_loss = policy_losses().at("weighted");
  alone->differentiate(mean_loss, 0, 300);
  worker->copy_weights(*alone);
  for (std::size_t third = 0; third < 3; ++third) {
    worker->differentiate(mean_loss, 100 * third, 100 * third + 100);
    shared->blend_gradients(*worker, 1 / static_cast<float>(third + 1));
  }
  expect_same_gradients(*shared, *alone);
}

}  // namespace rung::rl::detail::rig
