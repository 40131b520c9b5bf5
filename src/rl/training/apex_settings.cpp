#include "rl/training/apex_settings.hpp"

#include <algorithm>
#include <cmath>

#include "rl/settings/settings.hpp"

namespace rung::rl::detail {

void read_apex_keys(Keys& keys) {
  list_retired_keys(keys);
  keys.add_notice(
      "APEX is DQN with an exploration rate for each worker; its workers step in lockstep with the "
      "learner, and share one replay buffer");
  // RLlib's rates of learning would not renew the target network once in a small task.
  keys.add_defaults({{"num_workers", 32},
                     {"rollout_fragment_length", 50},
                     {"n_step", 3},
                     {"training_intensity", 4},
                     {"target_network_update_freq", 8000},
                     {"learning_starts", 5000},
                     {"buffer_size", 2'000'000},
                     {"timesteps_per_iteration", 5000},
                     {"exploration_config/type", "PerWorkerEpsilonGreedy"}});
  if (!keys.find({"train_batch_size_per_learner", "_train_batch_size_per_learner"}) &&
      !keys.find({"replay_batch_size", "replay_buffer_config/replay_batch_size"})) {
    keys.add_defaults({{"train_batch_size", 128}});
  }
  keys.note_unread(
      "max_requests_in_flight_per_replay_worker timeout_s_sampler_manager timeout_s_replay_manager "
      "replay_buffer_config/no_local_replay_buffer replay_buffer_shards_colocated_with_driver "
      "replay_buffer_config/replay_buffer_shards_colocated_with_driver",
      "rung has no remote workers or replay shards");
  keys.ignore({"worker_side_prioritization", "replay_buffer_config/worker_side_prioritization"},
              "is ignored: a new step gets the highest priority so far");
}

double epsilon_of_worker(std::size_t worker, std::size_t workers) {
  const auto last = static_cast<double>(std::max<std::size_t>(workers - 1, 1));
  return std::pow(0.4, 1 + 7 * static_cast<double>(worker) / last);
}

}  // namespace rung::rl::detail
