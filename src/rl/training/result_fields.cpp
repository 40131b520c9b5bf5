#include "rl/training/result_fields.hpp"

#include <array>
#include <map>

#include "rl/sampling/episode_log.hpp"

namespace rung::rl::detail {
namespace {

constexpr std::array episode_counters = {"episodes_total", "num_episodes_lifetime",
                                         "env_runners/num_episodes_lifetime"};
/// With one agent, an agent's steps are the environment's.
constexpr std::array sampled_counters = {"timesteps_total",
                                         "agent_timesteps_total",
                                         "num_env_steps_sampled",
                                         "num_env_steps_sampled_lifetime",
                                         "num_agent_steps_sampled",
                                         "env_runners/num_env_steps_sampled_lifetime",
                                         "info/num_steps_sampled",
                                         "info/num_env_steps_sampled",
                                         "info/num_agent_steps_sampled"};
constexpr std::array trained_counters = {
    "num_env_steps_trained",  "num_env_steps_trained_lifetime", "num_agent_steps_trained",
    "info/num_steps_trained", "info/num_env_steps_trained",     "info/num_agent_steps_trained"};

/// What an algorithm adds under `learner_stats`, and directly under `info/`.
struct OwnFields {
  std::vector<const char*> stats;
  std::vector<const char*> info = {};
};

const OwnFields* own_fields_of(const std::string& algorithm) {
  static const std::map<std::string, OwnFields> table = {
      {"A2C", {{"policy_loss", "vf_loss", "entropy"}}},
      {"A3C", {{"policy_loss", "vf_loss", "entropy", "policy_lag"}}},
      {"APEX",
       {{"mean_q", "mean_td_error"},
        {"cur_epsilon", "num_target_updates", "replay_size", "replay_frames"}}},
      {"APPO", {{"policy_loss", "vf_loss", "entropy", "policy_lag", "kl", "cur_kl_coeff"}}},
      {"BA3C",
       {{"policy_loss", "vf_loss", "entropy", "policy_lag", "policy_lag_max"},
        {"steps_dropped", "mean_predict_batch"}}},
      {"DQN",
       {{"mean_q", "mean_td_error"},
        {"cur_epsilon", "num_target_updates", "replay_size", "replay_frames"}}},
      {"IMPALA", {{"policy_loss", "vf_loss", "entropy", "policy_lag"}}},
      {"PPO",
       {{"policy_loss", "vf_loss", "entropy", "kl", "cur_kl_coeff", "vf_explained_var",
         "entropy_coeff"}}},
      {"PenaltyPPO",
       {{"policy_loss", "vf_loss", "entropy", "kl", "cur_kl_coeff", "vf_explained_var"}}},
      {"SAC",
       {{"actor_loss", "critic_loss", "alpha_loss", "alpha_value", "entropy", "target_entropy",
         "mean_q"},
        {"replay_size"}}},
  };
  const auto found = table.find(algorithm);
  return found != table.end() ? &found->second : nullptr;
}

void add_episode_fields(const std::string& prefix, std::vector<std::string>& fields) {
  Result result;
  EpisodeLog(1).report(result, prefix);
  EpisodeLog::add_aliases(result, prefix);
  for (const Field& field : result.reported()) {
    fields.push_back(field.key);
  }
}

}  // namespace

void set_counters(Result& result, std::int64_t sampled, std::int64_t trained,
                  std::int64_t episodes) {
  for (const char* name : episode_counters) {
    result.set(name, episodes);
  }
  for (const char* name : sampled_counters) {
    result.set(name, sampled);
  }
  for (const char* name : trained_counters) {
    result.set(name, trained);
  }
}

std::vector<std::string> result_fields_of(const std::string& algorithm, const Settings& settings) {
  if (settings.make_callbacks) {
    return {};  // They may add any field.
  }
  std::vector<std::string> fields{"episodes_this_iter", "timesteps_this_iter", "info/stage",
                                  "info/timesteps_of_all_stages"};
  const auto add = [&](std::string_view prefix, const auto& names) {
    for (const char* name : names) {
      fields.push_back(std::string(prefix) + name);
    }
  };
  add("", episode_counters);
  add("", sampled_counters);
  add("", trained_counters);
  add_episode_fields("", fields);
  if (settings.evaluation.interval > 0 && settings.evaluation.episodes > 0) {
    add_episode_fields("evaluation/", fields);
  }
  if (settings.rendering.mode != RenderSettings::Mode::Train) {
    fields.emplace_back("render/");
  }
  if (const OwnFields* own = own_fields_of(algorithm)) {
    add(learner_stats, std::array{"cur_lr", "total_loss", "grad_gnorm"});
    add(learner_stats, own->stats);
    add("info/", own->info);
  } else {
    fields.emplace_back("info/");
  }
  return fields;
}

}  // namespace rung::rl::detail
