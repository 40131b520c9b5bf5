#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rl/policy/renderer.hpp"
#include "rl/policy/saved_policy.hpp"
#include "rl/sampling/recorder.hpp"
#include "rl/sampling/sampler.hpp"
#include "rl/settings/settings.hpp"
#include "rl/training/communicator.hpp"
#include "rl/training/stages.hpp"
#include "rl/training/weight_summaries.hpp"
#include "rung/trainable.hpp"

namespace rung::rl::detail {

/// What the algorithms share: set-up, sampling, results, evaluation and checkpoints. A subclass
/// reads its keys and says what one round of training is.
class Algorithm : public Trainable {
 public:
  Algorithm(std::string name, Catalog catalog)
      : name_(std::move(name)), catalog_(std::move(catalog)) {}

  /// Reads the config without building anything, and returns its notices.
  std::vector<std::string> configure(const Config& config);
  /// Refuses what `configure` cannot see without an environment.
  Network check_against(const EnvironmentSpec& spaces) const;
  const Settings& settings() const { return settings_; }
  /// How many CPUs it could keep busy.
  virtual std::size_t useful_threads() const;
  /// Makes PPO or BA3C train together with other ranks. Call it before `setup`.
  void join(Communicator& communicator) { communicator_ = &communicator; }

  void setup(const Config& config) final;
  Result step() final;
  void save(const std::filesystem::path& dir) final;
  void restore(const std::filesystem::path& dir) final;
  void export_model(const std::filesystem::path& dir) final;

 protected:
  const Catalog& catalog() const { return catalog_; }
  /// Null unless the algorithm is one of several MPI ranks.
  Communicator* communicator() const { return communicator_; }
  const Network& network() const { return plan_.network; }
  const EnvironmentSpec& environment_spec() const { return plan_.spaces; }
  Learner& learner() const { return *learner_; }
  /// A new learner with the same weights.
  std::unique_ptr<Learner> clone_learner() const { return clone_learner(placement_); }
  std::unique_ptr<Learner> clone_learner(const Placement& placement) const;
  const Placement& placement() const { return placement_; }
  Experience& experience() const { return *experience_; }
  std::vector<Sampler>& samplers() { return samplers_; }
  Random& random() { return random_; }
  std::int64_t steps() const { return experience_->steps; }
  double learning_rate() const { return settings_.learning_rate.at(steps()); }
  std::int64_t trained_steps() const { return trained_steps_; }
  void count_trained(std::size_t rows) { trained_steps_ += static_cast<std::int64_t>(rows); }

  /// Replaces the rollout by at least `rows` new steps: whole fragments of every copy of the
  /// environment, or whole episodes.
  void sample(Sampler& sampler, Inference& actor, std::size_t rows, Rollout& rollout) const;
  /// Throws `InputError` if so many rows could not be held.
  void check_batch_size(std::size_t rows, std::string_view key) const;

  /// The mean losses of clones that work out gradients, and the norm of `learner()`.
  LossReport gather_report(std::span<Learner* const> clones) const;
  static void set_stat(Result& result, std::string_view name, double value);
  static void set_stats(Result& result, const LossReport& losses);

 private:
  friend class Lane;

  virtual void read(Keys& keys, Settings& settings) = 0;
  /// Throws `InputError` if it cannot learn with these spaces and the network that fits them.
  virtual void check_fit(const EnvironmentSpec& /*spaces*/, const Network& /*network*/) const {}
  /// Called once the learner and the samplers are there.
  virtual void prepare() {}
  /// Samples once and learns from it. An iteration is one or more of these.
  virtual void train() = 0;
  /// Adds the learner's figures for the iteration.
  virtual void report(Result& result) = 0;
  virtual void save_own(Snapshot& /*saved*/) const {}
  virtual void restore_own(const Snapshot& /*saved*/) {}

  virtual Exploration exploration() const { return {.samples = true}; }
  /// Whether each worker needs a sampler of its own. Otherwise one steps all their environments.
  virtual bool has_sampler_per_worker() const { return false; }

  bool is_root() const { return communicator_ == nullptr || communicator_->rank() == 0; }
  std::size_t cpus() const;
  std::unique_ptr<VectorEnvironment> make_environment(const Task& task,
                                                      HostOptions host_options) const;
  std::vector<std::unique_ptr<VectorEnvironment>> make_workers_environments() const;
  void keep_earlier_view_of(const Box& observations);
  void drop_keys_that_the_checkpoint_lacks(const std::filesystem::path& dir);
  void make_network();
  void make_experience();
  void begin_stage();
  void follow_reward_scale(bool were_scaled);
  void write_stages() const;
  PolicyPlan current_plan() const;
  RenderJob next_render_job() const;
  Result render_once();
  void render_if_due(Result& result);
  void train_for_an_iteration();
  /// Has `work` do an iteration, and makes its result.
  Result iterate(const std::function<void()>& work);
  bool is_evaluated(std::int64_t iteration) const;
  bool reads_weights_in_next_iteration() const;
  void add_evaluation(Result& result);
  void restore_samplers(const Value& metadata);

  std::string name_;
  Catalog catalog_;
  Communicator* communicator_ = nullptr;
  /// A `Lane` has it. Its own learner then only holds the weights while they are saved or played.
  bool is_fused_ = false;
  /// What results say of where it trains.
  std::string backend_;
  Settings settings_;
  PolicyPlan plan_;
  LearnerSpec learner_spec_;
  Placement placement_;
  std::uint64_t seed_ = 0;
  Random random_{0};
  std::unique_ptr<Callbacks> callbacks_;
  std::unique_ptr<Learner> learner_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<Experience> experience_;
  std::vector<Sampler> samplers_;
  /// Kept only if it takes processes, which are slow to start.
  std::shared_ptr<VectorEnvironment> evaluation_environment_;
  Stages stages_;
  WeightSummaries weight_summaries_;
  std::optional<Renderer> renderer_;
  std::int64_t iterations_ = 0;
  std::int64_t trained_steps_ = 0;
};

std::unique_ptr<Algorithm> make_ppo(const Catalog& catalog);
std::unique_ptr<Algorithm> make_penalty_ppo(const Catalog& catalog);
std::unique_ptr<Algorithm> make_a2c(const Catalog& catalog);
std::unique_ptr<Algorithm> make_a3c(const Catalog& catalog);
std::unique_ptr<Algorithm> make_ba3c(const Catalog& catalog);
std::unique_ptr<Algorithm> make_impala(const Catalog& catalog);
std::unique_ptr<Algorithm> make_appo(const Catalog& catalog);
std::unique_ptr<Algorithm> make_dqn(const Catalog& catalog);
std::unique_ptr<Algorithm> make_apex(const Catalog& catalog);
std::unique_ptr<Algorithm> make_sac(const Catalog& catalog);

}  // namespace rung::rl::detail
