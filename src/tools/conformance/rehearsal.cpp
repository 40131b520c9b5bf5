#include "tools/conformance/rehearsal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "rung/error.hpp"

namespace rung::detail {
namespace {

template <class Visit>
void for_each_event(const Recording& recording, Visit visit) {
  for (const Batch& batch : recording) {
    std::ranges::for_each(batch.events, visit);
  }
}

void replay(Engine& engine, const Recording& stored) {
  MethodStates states;
  for (const Batch& batch : stored) {
    states.scheduler = batch.states.scheduler ? batch.states.scheduler : states.scheduler;
    states.searcher = batch.states.searcher ? batch.states.searcher : states.searcher;
  }
  engine.load_states(states);
  for_each_event(stored, [&](const Event& event) { engine.replay(event); });
}

void tell(std::ostream& line, const event::Reported& reported) {
  line << "reports " << Value::map(reported.result.reported()) << " at step "
       << reported.result.step();
  if (reported.decision) {
    line << " and is told " << to_string(*reported.decision);
  }
}

void tell(std::ostream& line, const SchedulerAction& action) {
  constexpr std::array names{"pause", "resume", "stop", "checkpoint", "restart", "pin", "unpin"};
  line << "gets the action " << names.at(static_cast<std::size_t>(action.kind));
  if (action.from) {
    line << " for checkpoint " << action.from->index << " of trial " << action.from->trial;
  }
}

}  // namespace

Plan simulated_plan(Experiment experiment, Abilities abilities) {
  experiment.trainable = [](Trial& /*never_run*/) {};
  const std::uint64_t seed = experiment.seed.value_or(0);
  Plan plan{.experiment = std::move(experiment),
            .identity = {.seed = seed, .id_prefix = "00000", .root = [] { return "simulated"; }},
            .abilities = abilities};
  check_plan(plan);
  return plan;
}

Recording rehearse(const Scenario& scenario, Recording stored, std::optional<std::size_t> calls,
                   bool cancel) {
  Engine engine(scenario.plan);
  replay(engine, stored);
  std::size_t made = 0;
  Simulation(engine, scenario.workload, scenario.workers, [&](Batch& batch) {
    stored.emplace_back().absorb(batch);
    if (++made > scenario.max_calls) {
      throw Error(fmt::format(
          "the run does not end: it is still going after {} starts, reports and checkpoints",
          made));
    }
    if (made == calls && cancel) {
      engine.controller.halt(EndReason::Cancelled);
    }
    return made != calls || cancel;
  }).run();
  return stored;
}

std::vector<std::string> story_of(const Recording& recording) {
  std::vector<std::string> story;
  std::map<TrialId, std::int64_t> furthest;
  for_each_event(recording, [&](const Event& event) {
    std::ostringstream line;
    const auto describe = Overloaded{
        [&](const event::Created& created) { line << "is created with " << created.config; },
        [&](const event::Reported& reported) {
          if (reported.result.step() > furthest[event.trial]) {
            furthest[event.trial] = reported.result.step();
            tell(line, reported);
          }
        },
        [&](const event::Saved& saved) { line << "saves checkpoint " << saved.index; },
        [&](const event::Pruned& pruned) { line << "loses checkpoint " << pruned.index; },
        [&](const event::Paused& /*paused*/) { line << "pauses"; },
        [&](const event::Restarted& restarted) { line << "restarts with " << restarted.config; },
        [&](const event::Failed& /*failed*/) { line << "fails"; },
        [&](const event::Ended& ended) { line << "ends: " << to_string(ended.reason); },
        [&](const event::Acted& acted) { tell(line, acted.action); },
        [](const auto& /*of_the_driver*/) {},
    };
    std::visit(describe, event.what);
    if (!line.view().empty()) {
      story.push_back(fmt::format("trial {} {}", event.trial, line.view()));
    }
  });
  return story;
}

std::optional<std::string> first_difference(const std::vector<std::string>& expected,
                                            const std::vector<std::string>& found) {
  const auto [wanted, got] = std::ranges::mismatch(expected, found);
  if (wanted == expected.end() && got == found.end()) {
    return std::nullopt;
  }
  return fmt::format(R"("{}" became "{}")", wanted != expected.end() ? *wanted : "the run ends",
                     got != found.end() ? *got : "the run ends");
}

std::optional<std::string> find_loose_end(const Recording& recording) {
  std::set<TrialId> unfinished;
  std::optional<EndReason> reason;
  bool has_trials = false;
  for_each_event(recording, [&](const Event& event) {
    const auto* failed = event.as<event::Failed>();
    if (event.as<event::Created>() != nullptr) {
      has_trials = true;
      unfinished.insert(event.trial);
    } else if (event.as<event::Ended>() != nullptr || (failed != nullptr && failed->is_final)) {
      unfinished.erase(event.trial);
    } else if (const auto* closed = event.as<event::Closed>()) {
      reason = closed->reason;
    }
  });
  if (reason != EndReason::Finished || !unfinished.empty()) {
    return fmt::format("the run ended as '{}' with {} trials unfinished",
                       reason ? to_string(*reason) : "killed", unfinished.size());
  }
  return has_trials ? std::nullopt : std::optional<std::string>("no trial was created");
}

}  // namespace rung::detail
