// Soft actor-critic (Haarnoja et al. 2018, "Algorithms and Applications"): a squashed Gaussian
// policy that seeks both the lesser of two critics' values and entropy, whose weight is learnt.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "rl/training/algorithm.hpp"
#include "rl/training/replay_buffer.hpp"
#include "rl/training/sac_losses.hpp"
#include "rl/training/sac_settings.hpp"

namespace rung::rl::detail {
namespace {

class Sac final : public Algorithm {
 public:
  explicit Sac(const Catalog& catalog) : Algorithm("SAC", catalog) {}

 private:
  /// A Q network takes an observation followed by an action.
  struct Critic {
    std::unique_ptr<Learner> network;
    std::unique_ptr<Learner> target;
  };

  void read(Keys& keys, Settings& settings) override {
    sac_ = read_sac_keys(keys, catalog(), settings);
  }

  void check_fit(const EnvironmentSpec& spaces, const Network& actor) const override {
    const auto require = [&](bool holds, const char* lack) {
      if (!holds) {
        throw InputError(ErrorDetails{
            .key = "env",
            .message = fmt::format("SAC needs bounded continuous actions and no pictures, but the "
                                   "config's 'env', {}, has {}; use PPO",
                                   settings().task.env, lack)});
      }
    };
    require(!spaces.actions.is_discrete() && actor.head != Head::MultiAction, "discrete actions");
    require(!actor.sees_pictures(), "pictures");
    for (std::size_t i = 0; i < spaces.actions.size(); ++i) {
      require(is_bounded(spaces.actions.range, i), "an action without bounds");
    }
    check_size(critic_for(actor));
  }

  Network critic_for(const Network& actor) const {
    Network critic = sac_.critic;
    critic.inputs = actor.inputs + actor.action_reals();
    return critic;
  }

  void prepare() override {
    check_batch_size(sac_.replay.batch_size, "train_batch_size");
    check_batch_size(sac_.replay.capacity, "buffer_size");
    action_size_ = network().action_reals();
    replay_.emplace(sac_.replay.capacity, network(), sac_.replay.alpha);
    const LearnerSpec spec{.network = critic_for(network()), .optimizer = settings().optimizer};
    while (critics_.size() < sac_.critics) {
      const Critic& critic = critics_.emplace_back(
          Critic{make_learner(spec, placement()), make_learner(spec, placement())});
      critic.network->set_weights(initial_weights(spec.network, {}, Random(random().bits())));
      critic.target->copy_weights(*critic.network);
    }
    temperature_.log_alpha = std::log(sac_.initial_alpha);
  }

  void train() override {
    sample(samplers().front(), learner(), settings().copies() * settings().fragment, rollout_);
    postprocess(rollout_, experience());
    replay_->add(rollout_, sac_.replay.n_step, settings().gamma);
    if (steps() < sac_.replay.learning_starts) {
      return;
    }
    updates_owed_ += sac_.replay.updates_for(rollout_.rows());
    while (updates_owed_ >= 1) {
      replay_->draw(sac_.replay.batch_size, sac_.replay.beta.at(steps()), random(), drawn_);
      find_soft_targets();
      fit_critics();
      improve_actor();
      move_targets();
      count_trained(sac_.replay.batch_size);
      ++tally_.updates;
      --updates_owed_;
    }
  }

  /// Sets `pairs_` to what the critics take.
  void pair(std::span<const float> observations, std::span<const float> actions) {
    const std::size_t inputs = network().inputs;
    pairs_.resize(observations.size() + actions.size());
    float* out = pairs_.data();
    for (std::size_t row = 0; row < actions.size() / action_size_; ++row) {
      out = std::copy_n(&observations[row * inputs], inputs, out);
      out = std::copy_n(&actions[row * action_size_], action_size_, out);
    }
  }

  /// Sets `draws_`, `actions_` and `log_probs_` for these outputs of the actor.
  void draw_actions(std::span<const float> outputs) {
    const std::size_t rows = outputs.size() / network().outputs;
    draws_.clear();
    actions_.clear();
    log_probs_.assign(rows, 0);
    for (std::size_t row = 0; row < rows; ++row) {
      const float* const means = &outputs[row * network().outputs];
      for (std::size_t i = 0; i < action_size_; ++i) {
        draws_.push_back(draw_squashed(means[i], means[action_size_ + i],
                                       static_cast<float>(random().normal())));
        actions_.push_back(draws_.back().action);
        log_probs_[row] += draws_.back().log_prob;
      }
    }
  }

  void find_soft_targets() {
    const std::size_t rows = drawn_.rewards.size();
    outputs_.resize(rows * network().outputs);
    learner().infer({drawn_.next_observations}, outputs_, {});
    draw_actions(outputs_);
    pair(drawn_.next_observations, actions_);
    q_.resize(rows);
    targets_.assign(rows, no_limit);
    const float alpha = temperature_.alpha();
    for (const Critic& critic : critics_) {
      critic.target->infer({pairs_}, q_, {});
      for (std::size_t row = 0; row < rows; ++row) {
        targets_[row] = std::min(soft_target(drawn_.rewards[row], drawn_.discounts[row], q_[row],
                                             alpha, log_probs_[row]),
                                 targets_[row]);
      }
    }
  }

  void fit_critics() {
    const std::size_t rows = targets_.size();
    const float share = 1 / static_cast<float>(rows);
    const auto critics = static_cast<float>(critics_.size());
    pair(drawn_.observations, drawn_.actions);
    errors_.assign(rows, 0);
    const OutputLoss squared_error = [&](std::size_t first, std::span<const float> q,
                                         std::span<float> slopes) {
      for (std::size_t at = 0; at < q.size(); ++at) {
        const float error = q[at] - targets_[first + at];
        slopes[at] = share * drawn_.weights[first + at] * error;
        errors_[first + at] += std::abs(error) / critics;
        tally_.critic_loss += slopes[at] * error / 2 / critics;
        tally_.q += share * q[at] / critics;
      }
    };
    for (const Critic& critic : critics_) {
      critic.network->differentiate_outputs({pairs_}, rows, squared_error);
      critic.network->descend(sac_.critic_rate.at(steps()));
    }
    for (std::size_t row = 0; row < rows; ++row) {
      if (!std::isfinite(errors_[row])) {
        throw Diverged();
      }
      replay_->set_priority(drawn_.places[row],
                            errors_[row] + static_cast<float>(sac_.replay.least_priority));
    }
  }

  /// Sets `least_q_` and `least_q_slopes_` for `pairs_`, from the critic that expects less.
  void consult_critics(std::size_t rows) {
    q_.resize(rows);
    q_slopes_.resize(rows * action_size_);
    least_q_.assign(rows, no_limit);
    least_q_slopes_.resize(q_slopes_.size());
    for (const Critic& critic : critics_) {
      critic.network->infer_slopes(pairs_, q_, q_slopes_);
      for (std::size_t row = 0; row < rows; ++row) {
        if (q_[row] < least_q_[row]) {
          least_q_[row] = q_[row];
          std::copy_n(&q_slopes_[row * action_size_], action_size_,
                      &least_q_slopes_[row * action_size_]);
        }
      }
    }
  }

  void improve_actor() {
    const std::size_t inputs = network().inputs;
    const float share = 1 / static_cast<float>(targets_.size());
    const float alpha = temperature_.alpha();
    double entropy = 0;
    const OutputLoss loss = [&](std::size_t first, std::span<const float> outputs,
                                std::span<float> slopes) {
      const std::size_t rows = outputs.size() / network().outputs;
      draw_actions(outputs);
      pair(std::span(drawn_.observations).subspan(first * inputs, rows * inputs), actions_);
      consult_critics(rows);
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t i = 0; i < action_size_; ++i) {
          const std::size_t at = row * action_size_ + i;
          const ActorSlopes own = actor_slopes(draws_[at], alpha, least_q_slopes_[at]);
          slopes[2 * row * action_size_ + i] = share * own.mean;
          slopes[(2 * row + 1) * action_size_ + i] = share * own.log_std;
        }
        tally_.actor_loss += share * (alpha * log_probs_[row] - least_q_[row]);
        entropy -= share * log_probs_[row];
      }
    };
    learner().differentiate_outputs({drawn_.observations}, targets_.size(), loss);
    learner().descend(learning_rate());
    tally_.entropy += entropy;
    tally_.alpha_loss +=
        temperature_.descend(entropy, target_entropy(), sac_.alpha_rate.at(steps()));
  }

  double target_entropy() const {
    return sac_.target_entropy.value_or(-static_cast<double>(action_size_));
  }

  void move_targets() {
    if (steps() - targets_moved_at_ >= sac_.replay.target_interval) {
      for (const Critic& critic : critics_) {
        critic.target->blend_weights(*critic.network, static_cast<float>(sac_.tau));
      }
      targets_moved_at_ = steps();
    }
  }

  void report(Result& result) override {
    const Tally tally = std::exchange(tally_, {});
    const double updates = std::max(tally.updates, 1.0);
    set_stat(result, "actor_loss", tally.actor_loss / updates);
    set_stat(result, "critic_loss", tally.critic_loss / updates);
    set_stat(result, "alpha_loss", tally.alpha_loss / updates);
    set_stat(result, "total_loss",
             (tally.actor_loss + tally.critic_loss + tally.alpha_loss) / updates);
    set_stat(result, "entropy", tally.entropy / updates);
    set_stat(result, "mean_q", tally.q / updates);
    set_stat(result, "alpha_value", temperature_.alpha());
    set_stat(result, "target_entropy", target_entropy());
    set_stat(result, "grad_gnorm", learner().take_report().gradient_norm);
    result.set("info/replay_size", replay_->size());
  }

  Value shape_of_critics() const {
    return {{"count", sac_.critics},
            {"layers", sac_.critic.shared},
            {"activation", static_cast<int>(sac_.critic.shared_activation)}};
  }

  void save_own(Snapshot& saved) const override {
    replay_->save(saved);
    for (std::size_t i = 0; const Critic& critic : critics_) {
      const std::string name = fmt::format("critic.{}.", i++);
      saved.put(name + "weights", critic.network->weights());
      saved.put(name + "target", critic.target->weights());
      saved.put(name + "memory", critic.network->optimizer_state().memory);
    }
    saved.metadata.set("sac", {{"critics", shape_of_critics()},
                               {"initial_alpha", sac_.initial_alpha},
                               {"log_alpha", temperature_.log_alpha},
                               {"alpha_mean", temperature_.mean},
                               {"alpha_square", temperature_.square},
                               {"alpha_updates", temperature_.updates},
                               {"targets_moved_at", targets_moved_at_},
                               {"updates_owed", updates_owed_}});
  }

  void restore_own(const Snapshot& saved) override {
    const Value& own = required_field(saved.metadata, "sac");
    if (required_field(own, "critics") != shape_of_critics()) {
      throw InputError("the checkpoint was trained with another 'q_model_config' or 'twin_q'");
    }
    replay_->restore(saved);
    // The critics have had as many updates as the actor, and none if the optimiser is a new one.
    const std::int64_t updates = learner().optimizer_state().updates;
    for (std::size_t i = 0; const Critic& critic : critics_) {
      const std::string name = fmt::format("critic.{}.", i++);
      const std::size_t size = critic.network->weights().size();
      critic.network->set_weights(saved.numbers(name + "weights", size));
      critic.target->set_weights(saved.numbers(name + "target", size));
      if (updates > 0) {
        critic.network->set_optimizer_state(
            {updates, saved.numbers(name + "memory", size * settings().optimizer.slots())});
      }
    }
    // A changed starting weight replaces the learnt one.
    if (required_field<double>(own, "initial_alpha") == sac_.initial_alpha) {
      temperature_ = {.log_alpha = required_field<double>(own, "log_alpha"),
                      .mean = required_field<double>(own, "alpha_mean"),
                      .square = required_field<double>(own, "alpha_square"),
                      .updates = required_field<std::int64_t>(own, "alpha_updates")};
    }
    targets_moved_at_ = required_field<std::int64_t>(own, "targets_moved_at");
    updates_owed_ = required_field<double>(own, "updates_owed");
  }

  /// Sums over the updates of one iteration.
  struct Tally {
    double updates = 0;
    double actor_loss = 0;
    double critic_loss = 0;
    double alpha_loss = 0;
    double entropy = 0;
    double q = 0;
  };

  SacSettings sac_;
  std::size_t action_size_ = 0;
  std::optional<ReplayBuffer> replay_;
  std::vector<Critic> critics_;
  Temperature temperature_;
  std::int64_t targets_moved_at_ = 0;
  double updates_owed_ = 0;

  Rollout rollout_;
  Transitions drawn_;
  std::vector<SquashedDraw> draws_;
  std::vector<float> outputs_, actions_, log_probs_, pairs_, targets_, errors_;
  std::vector<float> q_, q_slopes_, least_q_, least_q_slopes_;
  Tally tally_;
};

}  // namespace

std::unique_ptr<Algorithm> make_sac(const Catalog& catalog) {
  return std::make_unique<Sac>(catalog);
}

}  // namespace rung::rl::detail
