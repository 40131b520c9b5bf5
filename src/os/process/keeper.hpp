#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>

namespace rung::detail {

/// What a keeper is to start. A fork must not allocate, so everything is prepared beforehand.
struct KeeperBrief {
  const char* file = nullptr;
  char* const* arguments = nullptr;
  char* const* environment = nullptr;
  std::int64_t memory_limit_bytes = 0;
  int grace_seconds = 0;
  bool is_helper = false;
  /// Called in place of executing `file`, unless null.
  const std::function<void()>* function = nullptr;
  /// Become the child's 0, 1, 2 and so on. The last is the keeper's own end of a socket.
  std::span<int> descriptors = {};
};

/// Sent over that socket: `Started` or `Failed`, later `Ended`. It closes when all are gone.
struct KeeperNews {
  enum class Kind : int { Started, Failed, Ended };

  Kind kind = Kind::Failed;
  /// A process id, an `errno`, or a status of waitpid(2).
  int value = 0;
  /// Whether the keeper has itself been sent SIGTERM, SIGINT or SIGHUP.
  int is_signalled = 0;
};

/// Forks a process that starts the child and adopts every orphan below it, and returns its id.
///
/// A byte on the socket makes it send SIGTERM. The end of the socket, or of this process, makes it
/// kill them all. Only such a process can reach a grandchild that has left its process group, or
/// clean up after `kill -9`. It does not exec, because a library has no program of its own to run.
pid_t fork_keeper(const KeeperBrief& brief);

}  // namespace rung::detail
