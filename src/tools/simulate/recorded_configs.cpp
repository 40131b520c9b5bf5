// Curves that are held as results.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/result_access.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"
#include "tools/simulate/curve_source.hpp"

namespace rung {
namespace {

using namespace detail;

void check_seconds(const RecordedConfig& config, const Curve& curve) {
  const auto is_duration = [](double seconds) { return seconds >= 0 && seconds <= 1e9; };
  if ((!curve.seconds.empty() && curve.seconds.size() != curve.results.size()) ||
      !std::ranges::all_of(curve.seconds, is_duration)) {
    throw InputError(fmt::format(
        "the config {} needs seconds from 0 to 1e9 for each of its results, or for none",
        in_quotes(config.name)));
  }
}

class HeldCurves final : public CurveSource {
 public:
  explicit HeldCurves(std::span<const RecordedConfig> configs) : configs_(configs) {
    for (const RecordedConfig& config : configs) {
      for (const Curve& curve : config.curves) {
        check_seconds(config, curve);
        curves_.push_back(&curve);
        bytes_ += curve.results.size() * sizeof(Result);
      }
      first_curves_.push_back(curves_.size());
    }
  }

  std::size_t configs() const override { return configs_.size(); }
  std::string name(std::size_t config) const override { return configs_[config].name; }
  std::size_t first_curve(std::size_t config) const override { return first_curves_[config]; }
  std::size_t steps(std::size_t curve) const override { return curves_[curve]->results.size(); }
  Curve::End end(std::size_t curve) const override { return curves_[curve]->end; }
  std::size_t bytes() const override { return bytes_; }

  Step step(std::size_t curve, std::size_t step) const override {
    const Curve& held = *curves_[curve];
    return {.result = held.results[step], .seconds = held.seconds.empty() ? 1 : held.seconds[step]};
  }

 private:
  std::span<const RecordedConfig> configs_;
  std::vector<const Curve*> curves_;
  std::vector<std::size_t> first_curves_ = {0};
  std::size_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<const CurveSource> detail::source_of(std::span<const RecordedConfig> configs) {
  return std::make_unique<HeldCurves>(configs);
}

std::vector<RecordedConfig> read_curves(const std::filesystem::path& table,
                                        const std::string& metric) {
  const CurveTable read(table, metric);
  const CurveSource& source = CurveTableAccess::curves(read);
  std::vector<RecordedConfig> configs(source.configs());
  std::size_t number = 0;
  for (std::size_t config = 0; config < configs.size(); ++config) {
    configs[config].name = source.name(config);
    configs[config].curves.resize(source.seeds(config));
    for (Curve& curve : configs[config].curves) {
      curve.end = source.end(number);
      curve.results.reserve(source.steps(number));
      for (std::size_t step = 0; step < source.steps(number); ++step) {
        CurveSource::Step made = source.step(number, step);
        curve.results.push_back(std::move(made.result));
        curve.seconds.push_back(made.seconds);
      }
      ++number;
    }
  }
  return configs;
}

std::vector<RecordedConfig> curves_of(const Analysis& experiment) {
  std::vector<RecordedConfig> configs;
  for (const TrialInfo& trial : experiment.trials()) {
    if (!trial.restarts.empty() && trial.restarts.back().step > 0) {
      throw InputError(fmt::format(
          "trial {} changed its config on the way, so its results are no learning curve",
          trial.name));
    }
    if (trial.repeat_of) {
      continue;
    }
    Curve curve;
    const std::vector<Result> history = experiment.history(trial.id);
    curve.results.reserve(history.size());
    for (const Result& stamped : history) {
      Result& result = curve.results.emplace_back();
      ResultAccess::fields(result).reserve(stamped.reported().size() + 1);
      ResultAccess::reported(result) = stamped.reported();
      for (const char* total : {"training_iteration", "timesteps_total", "episodes_total"}) {
        if (const std::optional<Value> value = stamped.find(total)) {
          result.set(total, *value);
        }
      }
      curve.seconds.push_back(stamp_of(stamped).seconds_this_step);
    }
    const StopReason reason = trial.stop_reason.value_or(StopReason::TimeBudget);
    if (reason == StopReason::Scheduler || reason == StopReason::MaxT ||
        reason == StopReason::TimeBudget) {
      curve.end = Curve::End::CutShort;
    } else if (reason == StopReason::Failed) {
      curve.end = Curve::End::Failed;
    }
    configs.emplace_back(RecordedConfig{.name = trial.name}).curves.push_back(std::move(curve));
  }
  return configs;
}

}  // namespace rung
