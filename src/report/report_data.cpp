#include "report/report_data.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "api/config_access.hpp"
#include "output/progress_view.hpp"
#include "report/parameter_table.hpp"
#include "runtime/findings.hpp"
#include "text/json_text.hpp"
#include "text/strings.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t most_drawn_trials = 2000;
constexpr std::size_t always_drawn_best = 200;
constexpr std::size_t most_curve_points = 100'000;
constexpr std::size_t most_metric_columns = 24;
constexpr std::size_t most_error_bytes = 8192;

Value number_or_null(std::optional<double> number) { return number ? Value(*number) : Value(); }

std::string config_text(const Config& config) {
  std::string text;
  append_json(text, ConfigAccess::peek(config), {.indent = 2});
  return text;
}

/// The best, and others spread evenly over the run.
std::set<TrialId> trials_to_draw(std::span<const TrialId> ranking, std::size_t count) {
  const auto best = ranking.first(std::min(ranking.size(), always_drawn_best));
  std::set<TrialId> drawn(best.begin(), best.end());
  const std::size_t others =
      count <= most_drawn_trials ? count : most_drawn_trials - always_drawn_best;
  for (std::size_t i = 0; i < others; ++i) {
    drawn.insert(static_cast<TrialId>(i * count / others));
  }
  return drawn;
}

/// The objectives come first.
std::vector<std::string> metric_columns(const Analysis& analysis,
                                        std::span<const Objective> objectives) {
  std::vector<std::string> names;
  for (const Objective& objective : objectives) {
    names.push_back(objective.metric);
  }
  for (const TrialInfo& trial : analysis.trials()) {
    const Result outcome = trial.outcome();
    for (const Field& field : outcome.reported()) {
      if (names.size() < most_metric_columns && field.value.number() &&
          field.value.kind() != Value::Kind::Bool && std::ranges::count(names, field.key) == 0) {
        names.push_back(field.key);
      }
    }
  }
  return names;
}

/// Reads what only a trial's events tell.
class Chronicle {
 public:
  explicit Chronicle(const Findings& findings)
      : findings_(findings), reader_(findings.archive->reader()) {}

  void turn_to(TrialId id) {
    reader_->release_lock();
    trail_ = find_trail(*reader_, id, findings_.last_seqs[static_cast<std::size_t>(id)]);
  }

  Value time_of_last_result() const {
    return trail_.results.empty() ? Value() : Value(reader_->row(trail_.results.back()).time);
  }

  /// Each step and its value in turn, thinned evenly but with both ends.
  Value curve(const std::string& metric, std::size_t most_points) const {
    const std::size_t steps = trail_.results.size();
    const std::size_t count = std::min(steps, most_points);
    Value::List numbers;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = count == 1 ? 0 : i * (steps - 1) / (count - 1);
      const Event event = reader_->event(trail_.results[at], findings_.origins);
      const Result& result = std::get<event::Reported>(event.what).result;
      if (const std::optional<double> value = result.number(metric)) {
        numbers.emplace_back(result.step());
        numbers.emplace_back(*value);
      }
    }
    return Value::list(std::move(numbers));
  }

  /// Each one's start, its end or null, and whether it failed.
  Value attempts() const {
    Value::List all;
    std::optional<double> began;
    const auto close = [&](Value time, bool has_failed) {
      if (began) {
        all.push_back(Value::list({*began, std::move(time), has_failed}));
      }
      began.reset();
    };
    for (const std::int64_t seq : trail_.others) {
      const Row row = reader_->row(seq);
      if (row.is<event::Started>()) {
        close(row.time, false);
        began = row.time;
      } else if (row.is<event::Failed>() || row.is<event::Paused>() ||
                 row.is<event::Interrupted>() || row.is<event::Restarted>() ||
                 row.is<event::Ended>()) {
        close(row.time, row.is<event::Failed>());
      }
    }
    close({}, false);
    return Value::list(std::move(all));
  }

 private:
  const Findings& findings_;
  std::unique_ptr<RowReader> reader_;
  Trail trail_;
};

/// Why its rank is not what its metric suggests, if that is so.
std::string remark_on(const Analysis& analysis, const TrialInfo& trial,
                      std::span<const Confirmation> confirmations) {
  if (trial.repeat_of) {
    return "repeats " + analysis.trial(*trial.repeat_of).label;
  }
  if (const Constraint* broken = broken_constraint(trial, analysis.constraints())) {
    return "breaks the constraint on " + broken->metric;
  }
  const auto confirmed = std::ranges::find(confirmations, trial.id, &Confirmation::trial);
  return confirmed != confirmations.end() ? "confirmed: " + confirmation_text(*confirmed) : "";
}

Value trial_rows(const Analysis& analysis, const Objective& by, std::span<const TrialId> ranking,
                 std::span<const std::string> metrics) {
  const std::set<TrialId> drawn = trials_to_draw(ranking, analysis.trials().size());
  const std::size_t most_points =
      std::min<std::size_t>(most_curve_points / std::max<std::size_t>(drawn.size(), 1), 500);
  Chronicle chronicle(AnalysisAccess::findings(analysis));
  const std::vector<Confirmation> confirmations = analysis.confirmations();
  Value::List rows;
  for (const TrialInfo& trial : analysis.trials()) {
    chronicle.turn_to(trial.id);
    Value::List numbers;
    for (const std::string& metric : metrics) {
      numbers.push_back(number_or_null(outcome_number(trial, metric)));
    }
    Value::List restarts;
    for (const Restart& restart : trial.restarts) {
      restarts.push_back(Value::list(
          {restart.step, restart.donor ? *restart.donor : Value(), restart.donor_step}));
    }
    const bool has_curve = !by.empty() && drawn.contains(trial.id);
    rows.push_back({{"label", trial.label},
                    {"name", trial.name},
                    {"status", to_string(trial.status)},
                    {"reason", trial.stop_reason ? to_string(*trial.stop_reason) : ""},
                    {"remark", remark_on(analysis, trial, confirmations)},
                    {"steps", trial.last_result.step()},
                    {"seconds", number_or_null(trial.last_result.number("time_total_s"))},
                    {"failures", trial.num_failures},
                    {"error", cut(trial.error, most_error_bytes)},
                    {"metrics", Value::list(std::move(numbers))},
                    {"restarts", Value::list(std::move(restarts))},
                    {"time", chronicle.time_of_last_result()},
                    {"attempts", chronicle.attempts()},
                    {"curve", has_curve ? chronicle.curve(by.metric, most_points) : Value()}});
  }
  return Value::list(std::move(rows));
}

Value winner_data(const Analysis& analysis, TrialId id) {
  Value::List lineage;
  for (const Ancestor& ancestor : analysis.lineage(id)) {
    lineage.push_back({{"trial", ancestor.trial},
                       {"from", ancestor.from_iteration + 1},
                       {"to", ancestor.to_iteration},
                       {"config", ancestor.config.to_value()}});
  }
  const CheckpointInfo* kept = outcome_checkpoint(analysis, analysis.trial(id));
  return {{"config", config_text(analysis.trial(id).config)},
          {"checkpoint", kept == nullptr || analysis.dir().empty() ? "" : kept->path.string()},
          {"lineage", Value::list(std::move(lineage))}};
}

}  // namespace

std::string why_none_is_best(const Analysis& analysis, const Objective& by) {
  if (by.empty()) {
    return "the experiment has no objective; give --metric and --mode";
  }
  try {
    analysis.best(by);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

Value report_data(const Analysis& stored, const ReportOptions& options) {
  const Analysis analysis = options.by.empty() ? stored : judged_by(stored, options.by);
  const Objective& by = analysis.objective();
  std::vector<Objective> objectives;
  std::vector<TrialId> ranking;
  if (!by.empty()) {
    objectives = analysis.other_objectives();
    objectives.insert(objectives.begin(), by);
    ranking = analysis.ranking(by);
  }
  std::vector<TrialId> all(analysis.trials().size());
  std::iota(all.begin(), all.end(), 0);
  Value::List parameters;
  for (ParameterColumn& column : varied_parameters(analysis, all)) {
    parameters.push_back(
        {{"name", column.path}, {"values", Value::list(std::move(column.values))}});
  }
  Value::List importance;
  for (const Importance& each : by.empty() ? std::vector<Importance>() : analysis.importance(by)) {
    importance.push_back({{"name", each.parameter}, {"share", each.share}});
  }
  Value::List modes;
  for (const Objective& objective : objectives) {
    modes.emplace_back(objective.mode == Mode::Min ? "min" : "max");
  }
  const std::vector<std::string> metrics = metric_columns(analysis, objectives);
  const std::optional<EndReason> end = analysis.end_reason();
  return {
      {"name", analysis.name()},
      {"ending", end ? to_string(*end) : "not ended"},
      {"reloadSeconds", number_or_null(options.reload_seconds)},
      {"warnings", analysis.warnings()},
      {"metrics", metrics},
      {"modes", Value::list(std::move(modes))},
      {"parameters", Value::list(std::move(parameters))},
      {"trials", trial_rows(analysis, by, ranking, metrics)},
      {"ranking", ranking},
      {"best", ranking.empty() ? Value() : winner_data(analysis, ranking.front())},
      {"whyNoBest", ranking.empty() ? why_none_is_best(analysis, by) : ""},
      {"importance", Value::list(std::move(importance))},
      {"front", objectives.size() > 1 ? analysis.pareto_front(objectives) : std::vector<TrialId>()},
      {"images", report_images(analysis, ranking.empty() ? all : ranking)}};
}

}  // namespace rung::detail
