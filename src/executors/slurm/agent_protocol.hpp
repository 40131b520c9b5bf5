#pragma once

// On a cluster, Slurm starts an agent: the driver's program, with `RUNG_WORKER=agent`. It talks to
// the driver over its stdin and stdout, which srun carries, and starts and watches the worker. So a
// worker that crashes is told apart from a node that is lost, and costs no new wait in the queue.
//
// Both sides send a `Beat` several times within the lease. An agent that hears nothing for a whole
// lease dies, and its worker with it.

#include <cstdint>
#include <string_view>

#include "executors/workers/protocol.hpp"

namespace rung::detail {

inline constexpr std::string_view agent_role = "agent";
/// Comes before the agent's first frame, since a `main` may print before `worker_main`.
inline constexpr std::string_view agent_mark = "\n--rung-agent-5f1c2e--\n";
/// Stands for the argument `:`, with which srun would begin another part of the job.
inline constexpr std::string_view colon_for_srun = "rung-colon-5f1c2e";
inline constexpr double beats_in_a_lease = 10;

/// The first item of a frame, which is a list. The comments give the other items.
enum class Frame : std::int64_t {
  Beat,  ///< Nothing.
  Pass,  ///< A message to or from the worker.

  // To the agent.
  Welcome,  ///< The lease in seconds, the working directory, a file, and the text it must hold.
  Spawn,    ///< CPUs, bytes of memory, GPUs and the node's number.
  Stop,     ///< An attempt's serial.
  Kill,     ///< Nothing.

  // To the driver.
  Greeting,  ///< The node's name and address, the job or step, what is wrong or nothing, and
             ///< its CUDA_VISIBLE_DEVICES.
  Spawned,   ///< The worker's process id.
  Printed,   ///< Whether to stderr, and the bytes.
  Garbled,   ///< Nothing.
  Ended,     ///< The worker's signal and status.
  Leaving,   ///< Nothing. Its worker is gone.
};

inline Frame kind_of_frame(const Value& frame) {
  return static_cast<Frame>(item_of(frame, 0).as<std::int64_t>());
}

}  // namespace rung::detail
