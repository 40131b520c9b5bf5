#pragma once

#include <atomic>
#include <csignal>
#include <string>

namespace rung::detail {

struct HeardSignal {
  int number = 0;
  /// Whether the leader of this process's group sent it, being another process.
  bool is_from_group_leader = false;
  /// On any steady clock.
  double seconds = 0;
};

/// Tells a demand to leave at once from a first interrupt and its echoes. Safe in a handler.
class SignalTally {
 public:
  /// Whether the process is to end at once.
  bool count(const HeardSignal& heard) {
    const bool has_heard_before = has_heard_.exchange(true);
    // A closing terminal hangs up twice, and systemd sends SIGHUP along with its SIGTERM.
    if (heard.number == SIGHUP) {
      return false;
    }
    // timeout(1) signals its command, and then the group that it leads. It also passes on a Ctrl-C
    // that the terminal has sent to both.
    const bool is_repeat = last_signal_.exchange(heard.number) == heard.number;
    const bool is_prompt = heard.seconds - last_heard_at_.exchange(heard.seconds) < echo_seconds;
    const bool follows_leader = was_from_leader_.exchange(heard.is_from_group_leader);
    if (is_repeat && is_prompt &&
        (heard.is_from_group_leader || (follows_leader && heard.number == SIGINT))) {
      return false;
    }
    return was_asked_.exchange(true) || (heard.number == SIGINT && has_heard_before);
  }

  bool has_heard() const { return has_heard_; }
  void clear() {
    has_heard_ = was_asked_ = false;
    last_signal_ = 0;
  }

 private:
  static constexpr double echo_seconds = 0.1;
  static_assert(std::atomic<double>::is_always_lock_free);

  std::atomic<bool> has_heard_ = false;
  /// Whether SIGINT or SIGTERM has asked the process to stop.
  std::atomic<bool> was_asked_ = false;
  std::atomic<int> last_signal_ = 0;
  std::atomic<double> last_heard_at_ = 0;
  std::atomic<bool> was_from_leader_ = false;
};

/// As things stand in this process: "Ctrl-C again (kill -INT 12) leaves at once".
std::string how_to_leave_at_once();

}  // namespace rung::detail
