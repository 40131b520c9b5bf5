// An iteration: sampling, evaluating, rendering and the result.

#include "rl/training/algorithm.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <random>
#include <utility>

#include "rl/policy/evaluation.hpp"
#include "rl/training/result_fields.hpp"
#include "rung/detail/upload.hpp"

namespace rung::rl::detail {

PolicyPlan Algorithm::current_plan() const {
  PolicyPlan plan = plan_;
  plan.observations = experience_->observations.affine();
  plan.exploration = exploration();
  plan.stages = stages_.save();
  plan.has_scaled_rewards = experience_->rewards.scales();
  return plan;
}

void Algorithm::sample(Sampler& sampler, Inference& actor, std::size_t rows,
                       Rollout& rollout) const {
  const Exploration how = settings_.explore ? exploration() : Exploration();
  rollout.clear();
  const std::size_t copies = settings_.copies() / samplers_.size();
  const std::size_t fragment =
      settings_.fragment > 0 ? settings_.fragment : (rows + copies - 1) / copies;
  while (rollout.rows() < rows) {
    if (settings_.takes_whole_episodes) {
      sampler.play_episodes({.steps = static_cast<std::int64_t>(rows)}, actor, how, rollout);
    } else {
      sampler.take_steps(fragment, actor, how, rollout);
    }
  }
  if (network().lstm_cells > 0) {
    rollout.cut_into_sequences(settings_.longest_sequence);
  }
}

void Algorithm::train_for_an_iteration() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point began = Clock::now();
  const std::int64_t goal = steps() + settings_.steps_per_iteration;
  const std::int64_t trained_goal = trained_steps_ + settings_.trained_per_iteration;
  const auto is_too_soon = [&] {
    const bool is_early = std::chrono::duration<double>(Clock::now() - began).count() <
                          settings_.seconds_per_iteration;
    return communicator_ != nullptr ? communicator_->sum_of(is_early ? 1 : 0) > 0 : is_early;
  };
  do {
    const SyncedCounts before(*experience_);
    train();
    if (communicator_ != nullptr) {
      pool_experience(*communicator_, before, *experience_);
    }
  } while (steps() < goal || trained_steps_ < trained_goal ||
           (settings_.seconds_per_iteration > 0 && is_too_soon()));
  if (communicator_ != nullptr) {
    communicator_->broadcast_weights(*learner_);
  }
  if (recorder_) {
    recorder_->flush();
  }
}

bool Algorithm::is_evaluated(std::int64_t iteration) const {
  const EvaluationSettings& wanted = settings_.evaluation;
  return wanted.interval > 0 && wanted.episodes > 0 && iteration % wanted.interval == 0;
}

bool Algorithm::reads_weights_in_next_iteration() const {
  return is_evaluated(iterations_ + 1) || weight_summaries_.is_on();
}

void Algorithm::add_evaluation(Result& result) {
  if (!is_evaluated(iterations_)) {
    return;
  }
  const EvaluationSettings& wanted = settings_.evaluation;
  PolicyPlan plan = current_plan();
  plan.task.env_config = wanted.env_config;
  if (!wanted.explore) {
    plan.exploration = {};
  }
  const std::uint64_t seed =
      derive_seed(derive_seed(seed_, "evaluation"), static_cast<std::uint64_t>(iterations_));
  const Evaluation evaluation{
      .episodes = wanted.episodes, .seed = seed, .callbacks = callbacks_.get()};
  std::shared_ptr<VectorEnvironment> environment = evaluation_environment_;
  if (!environment) {
    environment = make_environment(plan.task, {.copies = evaluation.copies, .cpus = cpus()});
    evaluation_environment_ = runs_in_processes(catalog_, plan.task) ? environment : nullptr;
  }
  EpisodeLog played = evaluate(plan, *learner_, std::move(environment), evaluation);
  if (!settings_.inputs.empty()) {
    // A recording's own episodes would say nothing of the policy.
    experience_->episodes.replace_latest(played);
    experience_->episodes.report(result, "");
  }
  played.report(result, "evaluation/");
  EpisodeLog::add_aliases(result, "evaluation/");
}

RenderJob Algorithm::next_render_job() const {
  const RenderSettings& wanted = settings_.rendering;
  const std::string name = "step_" + std::to_string(steps());
  // Other runs may have trials of the same name, and a bucket cannot be asked cheaply what it has.
  const std::string shared_name =
      fmt::format("{}_{}_{}", trial().name(), name, std::random_device()());
  const bool is_uploaded = rung::detail::is_uri(wanted.dir);
  const std::filesystem::path dir = wanted.dir.empty() || is_uploaded
                                        ? trial().dir() / "render"
                                        : std::filesystem::path(wanted.dir);
  return {.gif_file = dir / ((wanted.dir.empty() ? name : shared_name) + ".gif"),
          .upload_dir = is_uploaded ? wanted.dir : "",
          .max_steps = wanted.max_steps,
          .seed = derive_seed(derive_seed(seed_, "render"), static_cast<std::uint64_t>(steps()))};
}

Result Algorithm::render_once() {
  PolicyPlan plan = current_plan();
  plan.exploration = {};
  const RenderJob job = next_render_job();
  EpisodeLog played = render_episodes(std::move(plan), *learner_, catalog_, job);
  Result result{{"done", true}};
  played.report(result, "");
  Renderer::describe(job, std::move(played), result);
  return result;
}

void Algorithm::render_if_due(Result& result) {
  if (!renderer_) {
    return;
  }
  renderer_->report(result, trial());
  if (renderer_->is_due()) {
    PolicyPlan plan = current_plan();
    plan.exploration = {};
    renderer_->start(std::move(plan), clone_learner({.uses_torch = placement_.uses_torch}),
                     catalog_, next_render_job());
  }
}

Result Algorithm::step() {
  if (settings_.rendering.mode == RenderSettings::Mode::Render) {
    return render_once();
  }
  return iterate([this] { train_for_an_iteration(); });
}

Result Algorithm::iterate(const std::function<void()>& work) {
  const std::int64_t steps_before = steps();
  const std::int64_t episodes_before = experience_->episodes.episodes();
  ++iterations_;
  Result result;
  bool is_done = false;
  try {
    work();
    experience_->episodes.report(result, "");
    if (is_root()) {
      add_evaluation(result);
      render_if_due(result);
    }
    is_done = settings_.total_steps > 0 && steps() >= settings_.total_steps;
  } catch (const Diverged& diverged) {
    // The other ranks are waiting for this one.
    if (communicator_ != nullptr) {
      throw;
    }
    // A retry would only diverge again. NaN ranks worst, which is what a search should learn.
    trial().warn(std::string(diverged.what()) + ", so a trial has ended with a NaN reward");
    EpisodeLog(1).report(result, "");
    is_done = true;
  }
  EpisodeLog::add_aliases(result, "");
  result.set("episodes_this_iter", experience_->episodes.episodes() - episodes_before)
      .set("timesteps_this_iter", steps() - steps_before)
      .set("info/backend", backend_);
  set_counters(result, steps(), trained_steps_, experience_->episodes.episodes());
  set_stat(result, "cur_lr", learning_rate());
  report(result);
  if (weight_summaries_.is_on()) {
    weight_summaries_.report(*learner_, result);
  }
  stages_.add_iteration(steps(), result.get<double>("episode_reward_mean"));
  stages_.report(result);
  if (is_done) {
    result.set("done", true);
  }
  if (callbacks_) {
    callbacks_->on_train_result(result);
  }
  return result;
}

LossReport Algorithm::gather_report(std::span<Learner* const> clones) const {
  LossReport mean = learner_->take_report();
  double reports = 0;
  for (Learner* clone : clones) {
    // Skip a clone that has had no batch.
    if (const LossReport own = clone->take_report(); own.entropy != 0) {
      ++reports;
      mean.total += (own.total - mean.total) / reports;
      mean.policy += (own.policy - mean.policy) / reports;
      mean.value += (own.value - mean.value) / reports;
      mean.entropy += (own.entropy - mean.entropy) / reports;
    }
  }
  return mean;
}

void Algorithm::set_stat(Result& result, std::string_view name, double value) {
  result.set(std::string(learner_stats).append(name), value);
}

void Algorithm::set_stats(Result& result, const LossReport& losses) {
  set_stat(result, "total_loss", losses.total);
  set_stat(result, "policy_loss", losses.policy);
  set_stat(result, "vf_loss", losses.value);
  set_stat(result, "entropy", losses.entropy);
  set_stat(result, "grad_gnorm", losses.gradient_norm);
}

}  // namespace rung::rl::detail
