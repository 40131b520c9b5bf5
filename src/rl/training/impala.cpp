// IMPALA (Espeholt et al. 2018). Actors queue whole fragments for one learner and play on, so their
// policy lags behind the learner's. V-trace corrects for that.
//
// APPO (Luo et al. 2020) is the same with PPO's clipped surrogate, which makes it safe to pass over
// a batch several times.

#include <algorithm>
#include <optional>
#include <utility>

#include "rl/training/actor_threads.hpp"
#include "rl/training/algorithm.hpp"
#include "rl/training/impala_settings.hpp"
#include "rl/training/predictors.hpp"
#include "rl/training/step_queue.hpp"

namespace rung::rl::detail {
namespace {

class Impala final : public Algorithm {
 public:
  Impala(const Catalog& catalog, bool is_appo)
      : Algorithm(is_appo ? "APPO" : "IMPALA", catalog), is_appo_(is_appo) {}

  std::size_t useful_threads() const override { return settings().workers + 2; }

 private:
  void read(Keys& keys, Settings& settings) override {
    impala_ = read_impala_keys(keys, catalog(), settings);
    if (is_appo_) {
      read_appo_keys(keys, impala_);
    } else {
      keys.allow_only("vtrace", true, "only APPO can do without it");
    }
  }

  bool has_sampler_per_worker() const override { return true; }

  void prepare() override {
    const std::size_t capacity = impala_.batch_size * impala_.queue_batches;
    check_batch_size(capacity, "train_batch_size");
    Placement place = placement();
    // Half of the CPUs are left to the actors and the predictor.
    place.threads = static_cast<int>(std::clamp(trial().resources().cpu / 2, 1.0, 512.0));
    trainer_ = {clone_learner(place)};
    place.threads = 1;
    std::vector<Tower> predicting;
    predicting.push_back({clone_learner(place)});
    weights_.reset(new SharedWeights{learner()});  // NOLINT(modernize-make-unique): an aggregate.
    queue_ = std::make_unique<StepQueue>(capacity, *weights_, most_steps);
    predictors_ =
        std::make_unique<Predictors>(*weights_, std::move(predicting), settings().copies());
    actors_.emplace(PooledThread::Role::Simulating, samplers().size(), queue_.get());
  }

  void train() override {
    const std::int64_t goal = steps() + std::max(settings().steps_per_iteration,
                                                 static_cast<std::int64_t>(impala_.batch_size));
    actors_->run_round([&] { return steps() < goal; },
                       [this](std::size_t actor) { act(samplers()[actor]); },
                       [this] {
                         while (queue_->pop_fragments(batch_, impala_.batch_size)) {
                           learn(batch_.steps);
                         }
                       });
  }

  void act(Sampler& sampler) {
    Predictors::Client policy(*predictors_);
    Rollout fragment;
    sample(sampler, policy, settings().envs_per_worker * settings().fragment, fragment);
    if (!impala_.has_vtrace) {
      bootstrap(fragment, policy);
      estimate_advantages(fragment, settings().gamma, impala_.lambda);
    }
    postprocess(fragment, experience());
    queue_->push(std::move(fragment), policy.take_version());
  }

  void learn(Rollout& batch) {
    for (const std::int64_t version : batch_.versions) {
      tally_.lag += static_cast<double>(weights_->version - version);
    }
    const std::size_t rows = batch.rows();
    const std::size_t minibatches =
        impala_.minibatch_size > 0 ? std::max<std::size_t>(rows / impala_.minibatch_size, 1) : 1;
    for (std::size_t epoch = 0; epoch < impala_.epochs; ++epoch) {
      trainer_.network->load(impala_.has_vtrace ? corrected(batch, epoch) : batch.batch());
      for (std::size_t i = 0; i < minibatches; ++i) {
        update(i * rows / minibatches, (i + 1) * rows / minibatches);
      }
    }
    const LossReport losses = trainer_.network->take_report();
    impala_.penalty.adapt(losses.kl);
    tally_.add(losses, rows);
    count_trained(rows);
  }

  /// Estimates V-trace with the present values. IMPALA's target policy is the present one too,
  /// while APPO keeps that of a batch's first pass.
  PolicyBatch corrected(Rollout& batch, std::size_t epoch) {
    weights_->refresh(trainer_);
    outputs_.resize(batch.outputs.size());
    trainer_.network->infer({batch.observations, batch.frames}, outputs_, batch.values);
    bootstrap(batch, *trainer_.network);
    if (!is_appo_ || epoch == 0) {
      batch.outputs = outputs_;
      find_log_probs(Distribution(network()), batch.outputs, batch.actions, target_log_probs_);
    }
    estimate_vtrace(batch, target_log_probs_, settings().gamma, impala_.clips);
    PolicyBatch steps = batch.batch();
    if (is_appo_) {
      proximal_log_probs_.resize(batch.rows());
      std::ranges::transform(target_log_probs_, batch.log_probs, proximal_log_probs_.begin(),
                             proximal_log_prob);
      steps.old_log_probs = proximal_log_probs_;
    }
    return steps;
  }

  void update(std::size_t begin, std::size_t end) {
    using enum PolicyLoss::Surrogate;
    weights_->refresh(trainer_);
    // As in RLlib, the squared error is halved, and IMPALA sums over the batch.
    trainer_.network->differentiate(
        {.surrogate = is_appo_ ? ClippedRatio : LogProb,
         .clip = static_cast<float>(impala_.clip),
         .value_coeff = static_cast<float>(impala_.value_coeff / 2),
         .entropy_coeff = static_cast<float>(impala_.entropy_coeff.at(steps())),
         .kl_coeff = static_cast<float>(impala_.penalty.weight),
         .is_summed = !is_appo_},
        begin, end);
    const std::scoped_lock lock(weights_->mutex);
    learner().copy_gradients(*trainer_.network);
    learner().descend(learning_rate());
    ++weights_->version;
  }

  void report(Result& result) override {
    const Tally tally = std::exchange(tally_, {});
    LossReport losses = tally.losses;
    losses.gradient_norm = learner().take_report().gradient_norm;
    set_stats(result, losses);
    set_stat(result, "policy_lag", tally.lag / std::max(tally.rows, 1.0));
    if (is_appo_) {
      set_stat(result, "kl", losses.kl);
      set_stat(result, "cur_kl_coeff", impala_.penalty.weight);
    }
  }

  void save_own(Snapshot& saved) const override { impala_.penalty.save(saved); }
  void restore_own(const Snapshot& saved) override { impala_.penalty.restore(saved); }

  /// The figures for one iteration's result.
  struct Tally {
    double rows = 0;
    /// The sum over the rows.
    double lag = 0;
    LossReport losses = {};

    void add(const LossReport& of_batch, std::size_t batch_rows) {
      rows += static_cast<double>(batch_rows);
      for (const auto term : {&LossReport::total, &LossReport::policy, &LossReport::value,
                              &LossReport::entropy, &LossReport::kl}) {
        losses.*term += (of_batch.*term - losses.*term) * static_cast<double>(batch_rows) / rows;
      }
    }
  };

  bool is_appo_;
  ImpalaSettings impala_;
  /// It works out the gradients, so that the predictor waits only while the weights change.
  Tower trainer_;
  std::unique_ptr<SharedWeights> weights_;
  std::unique_ptr<StepQueue> queue_;
  std::unique_ptr<Predictors> predictors_;
  std::optional<ActorThreads> actors_;

  QueuedSteps batch_;
  std::vector<float> outputs_, target_log_probs_, proximal_log_probs_;
  Tally tally_;
};

}  // namespace

std::unique_ptr<Algorithm> make_impala(const Catalog& catalog) {
  return std::make_unique<Impala>(catalog, false);
}

std::unique_ptr<Algorithm> make_appo(const Catalog& catalog) {
  return std::make_unique<Impala>(catalog, true);
}

}  // namespace rung::rl::detail
