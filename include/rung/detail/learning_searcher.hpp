#pragma once

#include <memory>
#include <string>

#include "rung/searcher.hpp"

namespace rung::detail {

class History;
class SearchModel;

/// What the searchers that learn have in common: a history of trials, and a model of it.
class LearningSearcher : public Searcher {
 public:
  void setup(const MethodContext& context) final;
  Suggestion suggest(const SearchRequest& request) const final;

  void on_trial_add(TrialId trial, const Config& config, const Value& note) final;
  void on_result(TrialId trial, const Result& result) final;
  void on_trial_pause(TrialId trial) final;
  void on_trial_restart(TrialId trial, const Config& config) final;
  void on_trial_end(TrialId trial, const Result& last_result, StopReason reason) final;
  void on_past_trial(const Config& config, const Result& last_result, StopReason reason) final;

 protected:
  struct Shared {
    bool never_repeat = false;
    std::string time_attr = {};
    Objective objective = Objective();
    bool takes_several_objectives = false;
    /// Whether the first configs are those of `RandomSearch`, and not a Sobol sequence.
    bool starts_at_random = false;
    /// Whether it prefers cheap configs under a time budget.
    bool weighs_costs = false;
  };

  explicit LearningSearcher(Shared shared) : shared_(std::move(shared)) {}

  /// Adds the shared options to a map of the others.
  Value with_shared_settings(Value own) const;

 private:
  struct State;

  /// The history outlives the model.
  virtual std::unique_ptr<SearchModel> make_model(const History& history) const = 0;
  State& state() const;
  Config first_config(const SearchRequest& request) const;

  Shared shared_;
  /// Made by `setup`, so each run has its own.
  std::shared_ptr<State> state_;
};

}  // namespace rung::detail
