// Deep Q learning (Mnih et al. 2015), with double and dueling networks, n-step returns and
// prioritised replay. With atoms (Bellemare et al. 2017) and noisy layers (Fortunato et al. 2018)
// as well, it is Rainbow (Hessel et al. 2018).
//
// APEX (Horgan et al. 2018) is the same with an exploration rate for each worker, and its own
// defaults.

#include <algorithm>
#include <cmath>
#include <optional>

#include "rl/networks/noise.hpp"
#include "rl/sampling/recording.hpp"
#include "rl/training/algorithm.hpp"
#include "rl/training/apex_settings.hpp"
#include "rl/training/dqn_settings.hpp"
#include "rl/training/q_targets.hpp"
#include "rl/training/replay_buffer.hpp"

namespace rung::rl::detail {
namespace {

class Dqn final : public Algorithm {
 public:
  Dqn(const Catalog& catalog, bool is_apex)
      : Algorithm(is_apex ? "APEX" : "DQN", catalog), is_apex_(is_apex) {}

 private:
  void read(Keys& keys, Settings& settings) override {
    if (is_apex_) {
      read_apex_keys(keys);
    }
    dqn_ = read_dqn_keys(keys, catalog(), settings);
  }

  void prepare() override {
    check_batch_size(dqn_.batch_size * network().atoms.count, "train_batch_size");
    if (!network().sees_pictures()) {
      check_batch_size(dqn_.capacity, "buffer_size");
    }
    replay_.emplace(dqn_.capacity, network(), dqn_.alpha);
    if (!settings().inputs.empty()) {
      recording_.emplace(find_recordings(settings().inputs), network(),
                         [this](std::string text) { trial().warn(std::move(text)); });
    }
    if (dqn_.has_epsilon_per_worker && settings().explore) {
      give_each_worker_its_epsilon();
    }
    target_network_ = clone_learner();
    next_q_.resize(dqn_.batch_size * network().outputs);
    next_target_q_.resize(dqn_.batch_size * network().raw_outputs());
    noise_.resize(noise_size(network()));
    errors_.resize(dqn_.batch_size);
  }

  void give_each_worker_its_epsilon() {
    const std::size_t workers = settings().workers;
    std::vector<double> epsilons(settings().copies());
    for (std::size_t copy = 0; copy < epsilons.size(); ++copy) {
      epsilons[copy] = epsilon_of_worker(copy / settings().envs_per_worker, workers);
    }
    samplers().front().set_epsilons(std::move(epsilons));
    // As in RLlib, the mean reward is of the third that explores least.
    samplers().front().list_episodes_from(2 * workers / 3 * settings().envs_per_worker);
  }

  Exploration exploration() const override {
    if (dqn_.has_epsilon_per_worker) {
      return {.epsilon = epsilon_of_worker(settings().workers - 1, settings().workers)};
    }
    if (dqn_.temperature) {
      return {.samples = true, .temperature = static_cast<float>(*dqn_.temperature)};
    }
    return {.epsilon = dqn_.epsilon.at(steps())};
  }

  void train() override {
    const std::size_t rows = settings().copies() * settings().fragment;
    if (recording_) {
      recording_->take_steps(rows, experience(), rollout_);
    } else {
      if (settings().explore) {
        renew_noise(learner());
      }
      sample(samplers().front(), learner(), rows, rollout_);
      remove_noise();
    }
    postprocess(rollout_, experience());
    replay_->add(rollout_, dqn_.n_step, settings().gamma);
    if (steps() < dqn_.learning_starts) {
      return;
    }
    updates_owed_ += dqn_.updates_for(rollout_.rows());
    while (updates_owed_ >= 1) {
      learn_from_replay();
      --updates_owed_;
      if (is_apex_) {
        renew_target_if_due(trained_steps());
      }
    }
    if (!is_apex_) {
      renew_target_if_due(steps());
    }
  }

  /// As in RLlib, `now` is in steps sampled for DQN, and in steps trained on for APEX.
  void renew_target_if_due(std::int64_t now) {
    if (now - target_copied_at_ >= dqn_.target_interval) {
      target_network_->copy_weights(learner());
      target_copied_at_ = now;
      ++target_copies_;
    }
  }

  void renew_noise(Learner& noisy) {
    if (network().is_noisy) {
      draw_noise(random(), noise_);
      noisy.set_noise(noise_);
    }
  }

  /// An evaluation plays the learner's means, as a saved policy does.
  void remove_noise() {
    if (network().is_noisy) {
      learner().set_noise({});
    }
  }

  void learn_from_replay() {
    replay_->draw(dqn_.batch_size, dqn_.beta.at(steps()), random(), drawn_);
    const Inputs next{drawn_.next_observations, drawn_.next_frames};
    renew_noise(*target_network_);
    target_network_->infer_raw(next, next_target_q_);
    if (dqn_.is_double) {
      renew_noise(learner());
      learner().infer(next, next_q_, {});
    }
    renew_noise(learner());
    network().atoms.count > 1 ? differentiate_distributions() : differentiate_values();
    learner().descend(learning_rate());
    remove_noise();
    count_trained(dqn_.batch_size);

    for (std::size_t row = 0; row < errors_.size(); ++row) {
      if (!std::isfinite(errors_[row])) {
        throw Diverged();
      }
      replay_->set_priority(drawn_.places[row],
                            std::abs(errors_[row]) + static_cast<float>(dqn_.least_priority));
      error_sum_ += errors_[row];
      ++rows_summed_;
    }
  }

  void differentiate_values() {
    work_out_targets(drawn_, dqn_.is_double ? next_q_ : next_target_q_, next_target_q_, targets_);
    learner().differentiate({.observations = drawn_.observations,
                             .actions = drawn_.actions,
                             .targets = targets_,
                             .weights = drawn_.weights,
                             .frames = drawn_.frames},
                            errors_);
    for (std::size_t row = 0; row < errors_.size(); ++row) {
      q_sum_ += targets_[row] + errors_[row];
    }
  }

  /// A row's error is the cross-entropy of its target and its action's distribution.
  void differentiate_distributions() {
    const Atoms& atoms = network().atoms;
    const std::size_t width = network().raw_outputs();
    for (std::size_t i = 0; !dqn_.is_double && i < next_q_.size(); ++i) {
      next_q_[i] = atoms.mean(std::span(next_target_q_).subspan(i * atoms.count, atoms.count));
    }
    work_out_target_distributions(drawn_, next_q_, next_target_q_, atoms, targets_);
    const OutputLoss loss = [&](std::size_t first, std::span<const float> logits,
                                std::span<float> slopes) {
      std::ranges::fill(slopes, 0.0F);
      for (std::size_t row = first; row < first + logits.size() / width; ++row) {
        const std::size_t at =
            (row - first) * width + static_cast<std::size_t>(drawn_.actions[row]) * atoms.count;
        errors_[row] = cross_entropy(std::span(targets_).subspan(row * atoms.count, atoms.count),
                                     logits.subspan(at, atoms.count),
                                     drawn_.weights[row] / static_cast<float>(errors_.size()),
                                     slopes.subspan(at, atoms.count));
        cross_entropy_sum_ += drawn_.weights[row] * errors_[row];
        q_sum_ += atoms.mean(logits.subspan(at, atoms.count));
      }
    };
    learner().differentiate_outputs({drawn_.observations, drawn_.frames}, errors_.size(), loss);
  }

  void report(Result& result) override {
    const LossReport losses = learner().take_report();
    const double rows = std::max(std::exchange(rows_summed_, 0), 1.0);
    set_stat(result, "total_loss", losses.total + std::exchange(cross_entropy_sum_, 0) / rows);
    set_stat(result, "grad_gnorm", losses.gradient_norm);
    set_stat(result, "mean_q", std::exchange(q_sum_, 0) / rows);
    set_stat(result, "mean_td_error", std::exchange(error_sum_, 0) / rows);
    result.set("info/cur_epsilon", exploration().epsilon)
        .set("info/num_target_updates", target_copies_)
        .set("info/replay_size", replay_->size());
    if (network().sees_pictures()) {
      result.set("info/replay_frames", replay_->frames_held());
    }
  }

  void save_own(Snapshot& saved) const override {
    replay_->save(saved);
    if (recording_) {
      saved.metadata.set("input", recording_->save());
    }
    saved.put("target.weights", target_network_->weights());
    saved.metadata.set("dqn", {{"target_copied_at", target_copied_at_},
                               {"target_copies", target_copies_},
                               {"updates_owed", updates_owed_}});
  }

  void restore_own(const Snapshot& saved) override {
    replay_->restore(saved);
    if (const Value* place = saved.metadata.find("input"); place != nullptr && recording_) {
      recording_->restore(*place);
    }
    target_network_->set_weights(saved.numbers("target.weights", learner().weights().size()));
    target_copied_at_ = required_field<std::int64_t>(saved.metadata, "dqn/target_copied_at");
    target_copies_ = required_field<std::int64_t>(saved.metadata, "dqn/target_copies");
    updates_owed_ = required_field<double>(saved.metadata, "dqn/updates_owed");
  }

  bool is_apex_;
  DqnSettings dqn_;
  std::optional<ReplayBuffer> replay_;
  std::optional<Recording> recording_;
  std::unique_ptr<Learner> target_network_;
  std::int64_t target_copied_at_ = 0;
  std::int64_t target_copies_ = 0;
  double updates_owed_ = 0;

  Rollout rollout_;
  Transitions drawn_;
  std::vector<float> next_q_, next_target_q_, targets_, errors_, noise_;
  double cross_entropy_sum_ = 0;
  double q_sum_ = 0;
  double error_sum_ = 0;
  double rows_summed_ = 0;
};

}  // namespace

std::unique_ptr<Algorithm> make_dqn(const Catalog& catalog) {
  return std::make_unique<Dqn>(catalog, false);
}

std::unique_ptr<Algorithm> make_apex(const Catalog& catalog) {
  return std::make_unique<Dqn>(catalog, true);
}

}  // namespace rung::rl::detail
