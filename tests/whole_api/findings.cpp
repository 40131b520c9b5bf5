#include <iostream>
#include <rung/simulate.hpp>

#include "whole_api.hpp"

namespace whole_api {
namespace {

void use_trial_info(const rung::TrialInfo& trial) {
  using Status = rung::TrialStatus;
  using Reason = rung::StopReason;
  are<std::string>(trial.label, trial.name, trial.error, trial.dir_name);
  are<std::uint32_t>(trial.seed);
  are<int>(trial.num_failures);
  are<Status>(Status::Pending, Status::Running, Status::Paused, Status::Terminated, Status::Error);
  are<Reason>(Reason::Threshold, Reason::Predicate, Reason::Plateau, Reason::Scheduler,
              Reason::TimeBudget, Reason::Failed);
  are<Status>(trial.status);
  are<Reason>(trial.stop_reason.value());

  const rung::CheckpointInfo& checkpoint = trial.checkpoints.front();
  are<bool>(checkpoint.id < rung::CheckpointId{.trial = 0, .index = rung::CheckpointId::present});
  are<Path>(checkpoint.path);
  are<rung::Result>(trial.last_result, checkpoint.result);

  const rung::Restart& restart = trial.restarts.front();
  are<std::int64_t>(trial.id, restart.step, restart.iteration);
  are<rung::Config>(trial.config);
  are<std::optional<rung::TrialId>>(trial.repeat_of, restart.donor);
}

void use_progress(const rung::Progress& progress) {
  using enum rung::EndReason;
  are<rung::EndReason>(Finished, TimeBudget, Cancelled, FailFast, Stalled, Aborted);
  are<rung::EndReason>(progress.end_reason.value());
  are<std::int64_t>(progress.planned.value(), progress.pending, progress.paused,
                    progress.terminated, progress.errors, progress.results);
  are<rung::TrialInfo>(progress.running.front(), progress.best.value());
  are<double>(progress.grace_seconds.value(), rung::StopOptions().budget_grace_seconds);
  are<rung::EndReason>(progress.stopping.value());
  are<std::string>(progress.awaited_upload);

  const rung::Confirmation& confirmation = progress.confirmation.value();
  are<rung::TrialId>(confirmation.trial, confirmation.repeats.front());
  are<std::int64_t>(confirmation.num_failures);
  are<double>(confirmation.metric.mean, confirmation.metric.low, confirmation.metric.high);
}

void use_simulation(const rung::Analysis& analysis) {
  using enum rung::Curve::End;
  are<rung::Curve::End>(CutShort, Failed);
  const rung::Curve curve{.results = {{{"loss", 1}}}, .seconds = {1}, .end = Whole};
  const std::vector<rung::RecordedConfig> configs{{.name = "name", .curves = {curve}}};
  are<std::vector<rung::RecordedConfig>>(rung::read_curves("curves.csv", "loss"),
                                         rung::curves_of(analysis));
  const rung::SimulationOptions options{.objective = rung::minimize("loss"),
                                        .constraints = {rung::at_most("latency", 1)},
                                        .workers = 4,
                                        .repeats = 20,
                                        .seed = 1,
                                        .num_samples = 10,
                                        .stragglers = 0.1,
                                        .max_failures = 3,
                                        .confirm = {}};
  const rung::SimulationReport report = rung::simulate(rung::Fifo(), configs, options);
  const rung::BestSoFar& point = report.trace.front();
  are<std::string>(report.name, report.warnings.front());
  are<rung::Estimate>(report.best, report.held_out, report.cost, report.full_cost, report.seconds,
                      point.best);
  are<double>(report.kept_best, report.cut_short, point.cost);
}

}  // namespace

void use_findings(const rung::Analysis& analysis) {
  const rung::Objective by = rung::maximize("accuracy");
  const auto opened = [] { return rung::Analysis::open("results/name"); };
  are<std::string>(analysis.name());
  are<rung::Objective>(analysis.objective(), analysis.other_objectives().front());
  are<std::vector<rung::Constraint>>(analysis.constraints());
  are<std::optional<rung::EndReason>>(analysis.end_reason());
  are<Texts>(analysis.warnings(), opened().warnings());
  are<std::vector<rung::TrialInfo>>(analysis.trials(), opened().trials());
  are<rung::TrialInfo>(analysis.trial(0), opened().trial(0), analysis.best(), analysis.best(by),
                       opened().best(), opened().best(by));
  are<Path>(analysis.dir(), analysis.dir(0));
  are<std::vector<rung::TrialId>>(analysis.ranking(), analysis.ranking(by), analysis.pareto_front(),
                                  analysis.pareto_front({by, by}));
  are<std::vector<rung::Confirmation>>(analysis.confirmations());
  are<std::optional<rung::CheckpointInfo>>(analysis.best_checkpoint(), analysis.best_checkpoint(by),
                                           analysis.best_checkpoint(0),
                                           analysis.best_checkpoint(0, by));
  are<std::vector<rung::Result>>(analysis.history(0));

  const rung::Importance importance = analysis.importance(by).front();
  are<std::string>(importance.parameter);
  are<double>(importance.share, analysis.importance().front().share);
  const rung::Ancestor ancestor = analysis.lineage(0).front();
  are<std::int64_t>(ancestor.trial);
  are<rung::Config>(ancestor.config);

  analysis.write_trials_csv(std::cout);
  analysis.write_results_csv(std::cout);
  rung::write_report(analysis, "report.html");
  rung::write_report(analysis, "report.html", rung::ReportOptions{.by = by});
  use_trial_info(analysis.best());
  use_progress({});
  use_simulation(analysis);
}

}  // namespace whole_api
