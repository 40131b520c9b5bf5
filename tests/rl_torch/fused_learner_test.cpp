// The rows of a fused trainer beside the code of a single trial.

#include <ATen/ops/stack.h>
#include <gmock/gmock.h>

#include "rl/fused/episode_tally.hpp"
#include "rl/fused/stacked_advantages.hpp"
#include "rl/sampling/rollout.hpp"
#include "rl_torch/fused_rig.hpp"

namespace rung::rl::detail::rig {
namespace {

/// No two rows share a number.
std::vector<Rates<float>> unlike_rates(bool is_ppo) {
  const float value_clip = is_ppo ? 1 : no_limit;
  return {{0.01F, no_limit, 0.9F, 0.8F, 1, 0.2F, 0.7F, value_clip, 0.05F},
          {0.003F, 0.1F, 0.99F, 1, 2, 0.05F, 0.2F, no_limit, 0},
          {0.02F, 1e3F, 0.5F, 0.3F, 0.5F, 0.4F, 1, 2 * value_clip, 0.3F}};
}

/// The single learner of one row, and its batch.
struct Reference {
  Reference(const FusedSpec& spec, std::size_t row, const Rates<float>& rates, float kl_coeff)
      : learning_rate(rates.learning_rate),
        loss{.surrogate =
                 spec.is_ppo ? PolicyLoss::Surrogate::ClippedRatio : PolicyLoss::Surrogate::LogProb,
             .clip = rates.clip,
             .value_coeff = rates.value_coeff,
             .value_clip = rates.value_clip,
             .entropy_coeff = rates.entropy_coeff,
             .kl_coeff = kl_coeff,
             .is_summed = !spec.is_ppo} {
    LearnerSpec own{.network = spec.network, .optimizer = spec.optimizer};
    own.optimizer.max_norm = rates.max_norm;
    learner = torch_backend().make_learner(own);
    learner->set_weights(drawn_weights(spec.network, row + 1));
    sample.emplace(*learner, spec.network);
    learner->load(sample->batch());
  }

  float learning_rate;
  PolicyLoss loss;
  std::unique_ptr<Learner> learner;
  std::optional<Sample> sample;
};

void load_samples(Stack& stack, const std::vector<Reference>& references) {
  const auto stacked = [&](Floats Sample::* member) {
    std::vector<at::Tensor> rows;
    rows.reserve(references.size());
    for (const Reference& reference : references) {
      rows.push_back(stack.device.upload(*reference.sample.*member).view({Sample::rows, -1}).t());
    }
    return at::stack(rows);
  };
  libtorch::StackedBatch batch =
      libtorch::batch_of(stack.spec.network.head, stacked(&Sample::observations),
                         stacked(&Sample::old_outputs), stacked(&Sample::actions));
  batch.advantages = stacked(&Sample::advantages);
  batch.value_targets = stacked(&Sample::targets);
  stack.learner->load(batch);
}

void expect_same_outputs(const Stack& stack, const std::vector<Reference>& references) {
  // Every sample has these observations.
  const Floats& observations = references.front().sample->observations;
  const at::Tensor columns =
      stack.device.upload(observations).view({Sample::rows, 1, -1}).permute({2, 1, 0});
  const at::Tensor outputs =
      stack.network.act(stack.rows->weights(), columns.expand({-1, std::ssize(references), -1}));
  for (std::int64_t row = 0; const Reference& own : references) {
    EXPECT_TRUE(close(stack.device.download(outputs.select(1, row++).t()),
                      outputs_of(*own.learner, stack.spec.network, observations)));
  }
}

void expect_same_parts(const Floats& actual, const Floats& expected, const Network& network) {
  ASSERT_EQ(actual.size(), expected.size());
  std::ptrdiff_t begin = 0;
  for (const Part& part : built_in_layout(network)) {
    const std::ptrdiff_t end = begin + static_cast<std::ptrdiff_t>(part.size());
    EXPECT_TRUE(close({actual.begin() + begin, actual.begin() + end},
                      {expected.begin() + begin, expected.begin() + end}, 1e-3F))
        << part.name;
    begin = end;
  }
}

void expect_same_ends(const Stack& stack, std::int64_t row, Learner& reference) {
  const RowState state = stack.rows->get(row);
  const auto change_of = [&](Floats weights) {
    std::ranges::transform(weights,
                           drawn_weights(stack.spec.network, static_cast<std::uint64_t>(row + 1)),
                           weights.begin(), std::minus());
    return weights;
  };
  EXPECT_TRUE(close(change_of(state.weights), change_of(reference.weights()), 1e-3F));
  EXPECT_TRUE(close(state.optimizer.memory, reference.optimizer_state().memory, 1e-3F));
  EXPECT_EQ(state.optimizer.updates, reference.optimizer_state().updates);
  const Floats sums = stack.device.download(stack.learner->loss_sums()[row]);
  const LossReport losses = reference.take_report();
  for (std::size_t i = 0;
       const double expected : {losses.total, losses.policy, losses.value, losses.entropy,
                                losses.kl, losses.gradient_norm}) {
    EXPECT_NEAR(sums.at(i++) / static_cast<double>(state.optimizer.updates), expected,
                1e-4 * std::abs(expected) + 1e-5);
  }
}

/// An epoch of each row, in minibatches of 100, 100 and 101 for PPO.
void expect_rows_to_match_learners(FusedSpec spec, const Kernels* kernels) {
  spec.round = {.steps = Sample::rows, .minibatches = spec.is_ppo ? 3U : 1U};
  const std::vector<Rates<float>> rates = unlike_rates(spec.is_ppo);
  const Floats kl_coeffs = spec.is_ppo ? Floats{0.3F, 0, 2} : Floats(3);
  std::vector<Reference> references;
  references.reserve(rates.size());
  for (std::size_t row = 0; row < rates.size(); ++row) {
    references.emplace_back(spec, row, rates[row], kl_coeffs[row]);
  }
  Stack stack(spec, 3, 1, kernels);
  stack.device.run([&] {
    expect_same_outputs(stack, references);
    stack.rows->kl_coeff().copy_(stack.device.upload(kl_coeffs).unsqueeze(1));
    load_samples(stack, references);
    for (std::size_t i = 0, count = spec.round.minibatches; i < count; ++i) {
      stack.learner->differentiate(stack.columns_of(rates));
      for (std::int64_t row = 0; Reference & own : references) {
        own.learner->differentiate(own.loss, i * Sample::rows / count,
                                   (i + 1) * Sample::rows / count);
        expect_same_parts(
            stack.network.from_rows(stack.device.download(stack.learner->gradients()[row++])),
            own.learner->gradients(), spec.network);
        own.learner->descend(own.learning_rate);
      }
      stack.learner->descend(stack.columns_of(rates));
    }
    for (std::int64_t row = 0; const Reference& own : references) {
      expect_same_ends(stack, row++, *own.learner);
    }
  });
}

void expect_every_kind_to_match(std::optional<int> gpu, const Kernels* kernels) {
  std::map<std::string, Network> networks = policy_networks();
  std::erase_if(networks, [](const auto& entry) { return entry.second.head == Head::MultiAction; });
  networks["wide trunk and branches"] = {.inputs = 16,
                                         .outputs = 16,
                                         .shared = {32, 16},
                                         .policy = {16},
                                         .value = {48},
                                         .shared_activation = Activation::Elu,
                                         .branch_activation = Activation::Relu};
  for (auto& [name, network] : networks) {
    SCOPED_TRACE(name);
    network.squashes_mean = false;
    for (const char* rule : {"adam", "rmsprop below its clip", "momentum"}) {
      SCOPED_TRACE(rule);
      for (const bool is_ppo : {true, false}) {
        expect_rows_to_match_learners({.network = network,
                                       .optimizer = optimizer_rules().at(rule),
                                       .is_ppo = is_ppo,
                                       .gpu = gpu},
                                      kernels);
      }
    }
  }
}

TEST(FusedLearner, EachRowHasTheLossesGradientsAndUpdatesOfASingleLearner) {
  expect_every_kind_to_match(std::nullopt, nullptr);
  for (const Kernels* kernels : usable_kernels()) {
    SCOPED_TRACE(kernels->name);
    expect_every_kind_to_match(std::nullopt, kernels);
  }
  if (torch_backend().count_gpus() > 0) {
    SCOPED_TRACE("on a GPU");
    expect_every_kind_to_match(0, nullptr);
  }
}

/// Rounds of CartPole, whose episodes both fail and reach the limit.
class FusedSampler : public testing::Test {
 protected:
  static constexpr std::int64_t steps = 60;
  static constexpr std::int64_t copies = 3;
  static constexpr std::int64_t limit = 17;
  static constexpr std::int64_t listed = 8;

  const libtorch::StackedRollout& sample() {
    sampler_.begin_round();
    for (std::int64_t step = 0; step < steps; ++step) {
      sampler_.take_step(stack_.columns_of(rates_));
    }
    return sampler_.rollout();
  }

  /// The trajectories of one copy, as a `Sampler` would leave them.
  Rollout rollout_of(std::int64_t row, std::int64_t copy) const {
    const libtorch::StackedRollout& steps_of_all = sampler_.rollout();
    const auto own = [&](const at::Tensor& all) {
      return stack_.device.download(all.select(-1, copy).select(-1, row));
    };
    Rollout rollout;
    rollout.observations = own(steps_of_all.observations);
    rollout.outputs = own(steps_of_all.outputs);
    rollout.actions = own(steps_of_all.actions);
    rollout.rewards = rollout.log_probs = rollout.values = own(steps_of_all.rewards);
    const Floats next = own(steps_of_all.next_states);
    const Floats is_playing = own(steps_of_all.is_playing);
    for (std::size_t step = 0; step < is_playing.size(); ++step) {
      if (is_playing[step] == 0 || (step + 1) % stack_.spec.round.fragment == 0) {
        rollout.ends.push_back(step + 1);
        rollout.is_terminal.push_back(own(steps_of_all.terminated)[step] != 0);
        std::copy_n(&next[4 * step], 4, std::back_inserter(rollout.next_observations));
      }
    }
    return rollout;
  }

  std::vector<Rates<float>> rates_ = unlike_rates(true);
  Stack stack_{{.network = {.inputs = 4, .outputs = 2, .policy = {8}, .value = {8}},
                .round = {.copies = copies, .steps = steps, .fragment = 20, .minibatches = 7},
                .environment = control_task("CartPole-v1"),
                .time_limit = limit,
                .actions = action_affine(discrete(2), {})},
               3,
               4};
  libtorch::StackedFilters filters_{stack_.spec, stack_.device};
  libtorch::StackedSampler sampler_{stack_.spec, libtorch::measure(*stack_.spec.environment),
                                    stack_.network, filters_, *stack_.rows};
};

TEST_F(FusedSampler, AdvantagesAreThoseOfASingleTrial) {
  for (int round = 0; round < 3; ++round) {
    const libtorch::StackedRollout& all = sample();
    ASSERT_GT(all.terminated.sum().item<float>(), 0);
    ASSERT_EQ(all.lengths.max().item<float>(), limit);
    const libtorch::Estimates estimates = libtorch::stacked_advantages(
        stack_.spec, all, stack_.columns_of(rates_),
        [&](const at::Tensor& seen) { return stack_.learner->values_of(seen); }, std::identity());
    for (std::size_t row = 0; row < rates_.size(); ++row) {
      const auto index = static_cast<std::int64_t>(row);
      const auto single = torch_backend().make_learner({.network = stack_.spec.network});
      single->set_weights(stack_.rows->get(index).weights);
      for (std::int64_t copy = 0; copy < copies; ++copy) {
        Rollout own = rollout_of(index, copy);
        Floats outputs(own.outputs.size());
        single->infer({own.observations}, outputs, own.values);
        EXPECT_TRUE(close(own.outputs, outputs));
        bootstrap(own, *single);
        estimate_advantages(own, rates_[row].gamma, rates_[row].lambda);
        EXPECT_TRUE(
            close(stack_.device.download(estimates.advantages.select(2, copy).select(1, index)),
                  own.advantages));
      }
    }
  }
}

TEST_F(FusedSampler, ChoicesAreAsFrequentAsTheirProbabilities) {
  stack_.rows->weights().mul_(4);
  double surplus = 0;
  double variance = 0;
  for (int round = 0; round < 20; ++round) {
    const libtorch::StackedRollout& all = sample();
    const at::Tensor chance = all.outputs.softmax(1).select(1, 1);
    // It is weighted, so that a preference for the likelier choice cannot cancel out.
    const at::Tensor side = (chance - 0.5).sign();
    surplus += ((all.actions.squeeze(1) - chance) * side).sum().item<double>();
    variance += (chance * (1 - chance)).sum().item<double>();
  }
  EXPECT_LT(std::abs(surplus), 4 * std::sqrt(variance));
}

TEST_F(FusedSampler, TheTallyHasTheCountAndTheLatestEpisodes) {
  libtorch::EpisodeTally tally(3, listed, stack_.device.floats());
  std::vector<std::int64_t> expected;
  std::vector<std::int64_t> lengths(copies);
  for (int round = 0; round < 3; ++round) {
    tally.add(sample());
    const Floats is_playing = stack_.device.download(sampler_.rollout().is_playing.select(1, 2));
    for (std::size_t i = 0; i < is_playing.size(); ++i) {
      if (++lengths[i % copies]; is_playing[i] == 0) {
        expected.push_back(std::exchange(lengths[i % copies], 0));
      }
    }
    RowReport report;
    tally.read(stack_.device.download(tally.table()[2]), report);
    ASSERT_EQ(report.episodes, expected.size());
    ASSERT_EQ(report.latest.size(), listed);
    for (std::size_t i = expected.size() - listed;
         const RowReport::Episode& episode : report.latest) {
      EXPECT_EQ(episode.length, expected[i]);
      EXPECT_EQ(episode.reward, expected[i++]);
    }
  }
}

TEST(FusedFilters, MomentsAndRewardsAreThoseOfASingleTrial) {
  const FilterSettings settings{.standardises = true,
                                .observation_clip = 1.5,
                                .reward_scale = RewardScale::Returns,
                                .reward_clip = 1};
  ObservationFilter observations(unbounded(2), settings);
  RewardFilter rewards(settings, 0.9);
  Stack stack({.network = {.inputs = 2, .outputs = 2},
               .observations = observations.affine(),
               .standardises_observations = true,
               .clips_rewards = true,
               .scales_rewards = true,
               .scales_by_returns = true},
              1);
  const libtorch::StackedFilters filters(stack.spec, stack.device);
  const at::Tensor sums = stack.rows->copies()[libtorch::RowTensors::DiscountedSum];
  Random random(3);
  double sum = 0;
  for (int step = 0; step < 30; ++step) {
    const Floats raw = normals(6, random, 5);
    Floats expected(6);
    observations.take(raw, expected);
    const at::Tensor columns = stack.device.upload(raw).view({3, 2}).t().unsqueeze(1);
    stack.rows->observation_moments().add(columns);
    const at::Tensor seen = filters.filter(columns, stack.rows->observation_moments());
    EXPECT_TRUE(close(stack.device.download(seen.squeeze(1).t()), expected));

    const Floats reward = normals(1, random);
    const at::Tensor scaled = filters.take_rewards(stack.device.upload(reward).view({1, 1}),
                                                   stack.columns_of({unlike_rates(true)[0]}), sums,
                                                   stack.rows->reward_moments());
    EXPECT_TRUE(close(stack.device.download(scaled), {rewards.take(reward[0], sum)}));
  }
}

}  // namespace
}  // namespace rung::rl::detail::rig
