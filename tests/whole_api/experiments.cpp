#include "whole_api.hpp"

namespace whole_api {
namespace {

class Learner : public rung::Trainable {
 public:
  explicit Learner(double start) : loss_(start) {}
  void setup(const rung::Config& /*config*/) override { trial().reset_step_clock(); }
  rung::Result step() override { return {{"loss", loss_}}; }
  void save(const Path& /*dir*/) override {}
  void restore(const Path& /*dir*/) override {}
  void export_model(const Path& /*dir*/) override {}

 private:
  double loss_;
};

void use_trial(rung::Trial& trial) {
  are<rung::TrialId>(trial.id());
  are<std::string>(trial.name());
  are<rung::Config>(trial.config());
  are<rung::Objective>(trial.objective());
  are<std::uint32_t>(trial.seed());
  are<int>(trial.attempt());
  are<std::int64_t>(trial.iteration());
  are<rung::Resources>(trial.resources());
  are<std::vector<int>>(trial.gpus());
  are<Path>(trial.dir(), trial.restore_dir().value());
  are<std::stop_token>(trial.stop_token());
  trial.warn("a warning");
  const rung::Saver save = [](const Path&) {};
  are<bool>(trial.stop_requested(), trial.report({{"loss", 1}}), trial.report({}, save),
            trial.report({}, save, save));
}

rung::AnyTrainable use_trainables() {
  const rung::Preflight preflight{
      .check = [](const rung::Config&) {},
      .advise = [](const rung::Config&, const rung::Capacity&) -> rung::Advice {
        return {.objective = rung::minimize("loss"),
                .resources = rung::Resources(),
                .checkpoint_seconds = 60};
      }};
  const std::vector<rung::AnyTrainable> all{
      rung::AnyTrainable(),
      use_trial,
      [](const rung::Config&) { return 1.0; },
      [](const rung::Config&, rung::Trial&) { return rung::Result(); },
      [](rung::Trial& trial) { rung::trainable<Learner>(1.0)(trial); },
      rung::AnyTrainable::from_factory("learner", [] { return std::make_unique<Learner>(1.0); }),
      rung::program(rung::ProgramOptions{.command = {"train"}, .metric_patterns = {"(?<a>.+)"}})};
  are<std::string>(all[0].name());
  are<rung::Preflight>(all[0].preflight());
  return (all[0] ? all[0] : all[1]).named("other").with_preflight(preflight);
}

class Watcher : public rung::Callback {
 public:
  using Run = rung::RunContext;
  using Info = rung::TrialInfo;

  void on_run_start(Run& run) override {
    are<std::string>(run.name());
    are<rung::Space>(run.space());
    are<rung::Objective>(run.objective());
  }
  void on_trial_start(Run& run, const Info& trial) override {
    are<Path>(run.dir(), run.dir(trial));
  }
  void on_result(Run&, const Info&, const rung::Result&) override {}
  void on_checkpoint(Run&, const Info&, const rung::CheckpointInfo&) override {}
  void on_trial_pause(Run&, const Info&) override {}
  void on_trial_error(Run& run, const Info&) override { run.cancel(); }
  void on_trial_end(Run&, const Info&) override {}
  void on_warning(Run&, std::string_view) override {}
  void on_progress(Run&, const rung::Progress&) override {}
  void on_run_end(Run&, const rung::Progress&) override {}
};

rung::StopOptions stopping() {
  return {.at_least = {{"training_iteration", 10}},
          .below = {{"loss", 0.1}},
          .when = [](const rung::TrialInfo&, const rung::Result&) { return false; },
          .plateau = rung::Plateau{.metric = "a", .tolerance = 0.1, .window = 4, .grace_period = 4},
          .time_budget_seconds = 60};
}

rung::StorageOptions storing() {
  are<rung::LogOptions>(rung::LogOptions::none());
  return {.local_dir = "results",
          .resume = true,
          .logs = {.json = true,
                   .csv = true,
                   .tensorboard = true,
                   .errors = true,
                   .stdout_file = "stdout",
                   .stderr_file = "stderr"},
          .trial_name_creator = [](const rung::TrialInfo& trial) { return trial.label; },
          .trial_dirname_creator = [](const rung::TrialInfo& trial) { return trial.label; },
          .upload_dir = "copy"};
}

rung::ExecutionOptions executing(const rung::InterruptGuard& interrupt) {
  using enum rung::Executor;
  are<rung::Executor>(Inline, Processes, Slurm);
  are<rung::Capacity>(rung::ResourcePool().capacity());
  return {.executor = Threads,
          .pool = rung::ResourcePool(
              {.cpu = 2, .gpu = 1, .memory_bytes = 1, .custom = {{"a", 1}}, .nodes = 2}),
          .max_concurrent = 2,
          .stop_token = interrupt.token(),
          .slurm = rung::SlurmOptions{.arguments = {"--partition=gpu"},
                                      .wait_seconds = std::nullopt,
                                      .idle_seconds = 60,
                                      .silence_seconds = 30}};
}

void use_study() {
  rung::Study study(rung::StudyOptions{.name = "name",
                                       .space = {},
                                       .objective = rung::minimize("loss"),
                                       .other_objectives = {rung::minimize("size")},
                                       .constraints = {rung::at_most("latency", 1)},
                                       .num_samples = std::nullopt,
                                       .scheduler = rung::Fifo(),
                                       .searcher = rung::Tpe(),
                                       .points_to_evaluate = {{{"lr", 0.1}}},
                                       .warm_start = {rung::TrialInfo()},
                                       .confirm = {},
                                       .seed = 1,
                                       .stop = stopping(),
                                       .can_pause = true,
                                       .storage = storing(),
                                       .callbacks = {rung::terminal_progress()}});
  const rung::Assignment trial = study.ask().value();
  are<rung::Config>(trial.config);
  are<std::uint32_t>(trial.seed);
  are<std::int64_t>(trial.step);
  are<std::optional<rung::Restart>>(trial.restart);
  are<std::optional<rung::TrialId>>(trial.repeat_of);
  are<rung::Decision>(study.report(trial.id, {{"loss", 1}}));
  study.tell(trial.id);
  study.tell(trial.id, 1.0);
  study.tell(trial.id, {{"loss", 1}});
  study.fail(trial.id, "an error");
  study.enqueue({{"lr", 0.1}});
  are<bool>(study.is_exhausted());
  are<std::vector<rung::Assignment>>(study.outstanding());
  are<rung::Progress>(study.progress());
  are<rung::Analysis>(study.snapshot(), study.finish());
  study = rung::Study({});
}

}  // namespace

void use_experiments() {
  const rung::InterruptGuard interrupt;
  const rung::Experiment experiment{
      .name = "name",
      .trainable = use_trainables(),
      .space = {{"lr", rung::loguniform(1e-4, 1)}},
      .objective = rung::minimize("loss"),
      .other_objectives = {rung::minimize("size")},
      .constraints = {rung::at_most("latency", 1)},
      .num_samples = rung::unlimited,
      .scheduler = rung::Fifo(),
      .searcher = rung::Tpe(),
      .points_to_evaluate = {{{"lr", 0.1}}},
      .warm_start = {rung::TrialInfo()},
      .confirm = rung::ConfirmOptions{.top = 2, .repeats = 4},
      .seed = 1,
      .stop = stopping(),
      .resources = {.cpu = 1, .gpu = 0.5, .memory_bytes = 1, .custom = {{"a", 1}}},
      .checkpoints =
          rung::CheckpointOptions{.every_iterations = 1,
                                  .every_seconds = 60,
                                  .at_end = true,
                                  .keep = 2,
                                  .rank_by = rung::minimize("loss"),
                                  .restore = "checkpoint",
                                  .exports = {rung::Export::Checkpoint, rung::Export::Model}},
      .failures =
          rung::FailureOptions{.max_failures = 0, .fail_fast = true, .trial_timeout_seconds = 60},
      .storage = storing(),
      .execution = executing(interrupt),
      .callbacks = {std::make_shared<Watcher>(),
                    rung::terminal_progress(
                        rung::TerminalProgressOptions{.stream = stdout, .metrics = {"size"}})}};
  are<std::vector<rung::Analysis>>(rung::run_all({experiment, experiment}));

  rung::RunHandle handle = rung::start(experiment);
  handle.cancel();
  are<bool>(handle.wait_for(std::chrono::seconds(1)));
  are<rung::Progress>(handle.progress());
  are<rung::Analysis>(rung::run(experiment), handle.snapshot(), handle.wait());
  handle = rung::start(experiment);
  use_study();
}

}  // namespace whole_api
