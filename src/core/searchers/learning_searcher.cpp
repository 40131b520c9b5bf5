#include "rung/detail/learning_searcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/searchers/search_model.hpp"
#include "core/searchers/tried_points.hpp"
#include "rung/detail/checks.hpp"
#include "rung/error.hpp"

namespace rung::detail {

struct LearningSearcher::State {
  explicit State(History start) : history(std::move(start)), tried(history.cube()) {}

  /// The first of the points that is untried, or else one near the first, or else any.
  std::optional<Config> untried(const std::vector<Point>& points, std::uint64_t seed) const {
    if (tried.is_used_up()) {
      return std::nullopt;
    }
    const double resolution = model->resolution();
    for (const Point& point : points) {
      if (Config config = history.cube().build(point, seed); tried.is_open(config, resolution)) {
        return config;
      }
    }
    std::optional<Config> near = tried.find_untried_near(points.front(), resolution, seed);
    return near ? near : tried.find_untried(resolution, seed);
  }

  History history;
  TriedPoints tried;
  std::unique_ptr<SearchModel> model;
  bool ends_when_used_up = false;
};

Value LearningSearcher::with_shared_settings(Value own) const {
  own.set("never_repeat", shared_.never_repeat);
  // A resume compares these, and stores have this name for an option that was left unset.
  own.set("time_attr", shared_.time_attr.empty() ? "training_iteration" : shared_.time_attr);
  own.set("objective", describe(shared_.objective));
  return own;
}

void LearningSearcher::setup(const MethodContext& context) {
  if (!context.other_objectives.empty() && !shared_.takes_several_objectives) {
    throw InputError(
        fmt::format("the searcher {} takes one objective; use auto or tpe for several", name()));
  }
  std::vector<Objective> objectives = context.other_objectives;
  objectives.insert(objectives.begin(),
                    choose_objective(name(), shared_.objective, context.objective));
  state_ = std::make_shared<State>(
      History(UnitCube(context.space, context.seed), std::move(objectives), context.constraints,
              shared_.time_attr.empty() ? context.time_attr : shared_.time_attr,
              shared_.weighs_costs ? context.seconds_per_trial : HUGE_VAL));
  state_->ends_when_used_up = shared_.never_repeat || context.has_default_num_samples;
  state_->model = make_model(state_->history);
}

LearningSearcher::State& LearningSearcher::state() const {
  if (!state_) {
    throw Error(fmt::format("the searcher {} is used before its setup", name()));
  }
  return *state_;
}

/// For as long as the model knows too little.
Config LearningSearcher::first_config(const SearchRequest& request) const {
  const UnitCube& cube = state().history.cube();
  if (request.index % 2 == 1 && state().history.trusts_defaults()) {
    Random random(derive_seed(request.seed, "defaults"));
    return cube.build(cube.draw_near_defaults(random), request.seed);
  }
  return shared_.starts_at_random ? cube.space().sample(request.seed)
                                  : cube.build(cube.quasi_random(request.index), request.seed);
}

Suggestion LearningSearcher::suggest(const SearchRequest& request) const {
  const State& known = state();
  const UnitCube& cube = known.history.cube();
  Candidates candidates = cube.size() > 0 ? known.model->propose(request) : Candidates();
  if (candidates.points.empty()) {
    Config first = first_config(request);
    if (known.tried.is_open(first, known.model->resolution())) {
      return Suggestion::of(std::move(first));
    }
    candidates.points.push_back(cube.locate(first));
  }
  std::optional<Config> config = known.untried(candidates.points, request.seed);
  if (!config && known.ends_when_used_up && known.tried.is_used_up()) {
    return Suggestion::exhausted();
  }
  if (!config) {
    const auto allowed = std::ranges::find_if(
        candidates.points, [&](const Point& point) { return cube.allows(point, request.seed); });
    config = allowed != candidates.points.end() ? cube.build(*allowed, request.seed)
                                                : cube.space().sample(request.seed);
  }
  return Suggestion::of(std::move(*config), std::move(candidates.note));
}

void LearningSearcher::on_trial_add(TrialId trial, const Config& config, const Value& note) {
  state().tried.add(state().history.add(trial, config));
  if (!note.is_null()) {
    state().model->on_note(note);
  }
}

void LearningSearcher::on_result(TrialId trial, const Result& result) {
  State& known = state();
  known.history.report(trial, result);
  // Under early stopping the trials that run longest are the best, and the last to have an end.
  if (known.history.has_cut_any_short() && known.model->learns_from_running_trials()) {
    known.history.take_stock(trial);
  }
}

void LearningSearcher::on_trial_pause(TrialId trial) {
  state().history.take_stock(trial);
  state().model->on_outcome();
}

void LearningSearcher::on_trial_restart(TrialId trial, const Config& config) {
  on_trial_add(trial, config, {});
  state().model->on_outcome();
}

void LearningSearcher::on_trial_end(TrialId trial, const Result& last_result, StopReason reason) {
  state().history.end(trial, last_result, reason);
  state().model->on_outcome();
}

void LearningSearcher::on_past_trial(const Config& config, const Result& last_result,
                                     StopReason reason) {
  constexpr TrialId past = -1;
  const Point& point = state().history.add(past, config);
  // A past trial with other constants, such as a data set, informs the model but is no repeat.
  if (state().history.cube().space().contains(config)) {
    state().tried.add(point);
  }
  on_trial_end(past, last_result, reason);
}

}  // namespace rung::detail
