#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "storage/remote/remote.hpp"

namespace rung::detail {

/// In the remote copy of an experiment.
inline constexpr const char* turns_dir_name = ".rung_writing_turns";

/// Lets one driver at a time write to a remote, without a lock, which rclone does not offer. A
/// driver puts a flag there, and goes ahead once a listing shows no other. Of two that meet, the
/// later one takes its flag down and waits.
///
/// A flag is renewed while it is up. It is removed by a driver that has watched it go unrenewed for
/// the whole lease, or that sees on its own machine that the process is gone. No two machines'
/// clocks have to agree. With a key that may not delete, a flag is taken down by one more mark.
class Turns {
 public:
  /// `marks` is a directory for this alone.
  explicit Turns(std::unique_ptr<Remote> marks, double lease_seconds = 60);

  /// Waits for a turn. `work` gets the limits that keep a remote from writing after it. After a
  /// last turn that succeeds, this driver has no mark there.
  void take(const std::stop_token& stop, bool is_last,
            const std::function<void(const Remote::Limits&)>& work);

  /// Called once in a wait that takes more than a moment.
  std::function<void()> on_long_wait;
  /// After so long a wait, `take` throws `StorageError`.
  std::optional<double> patience_seconds;

  // These two are for `work`.
  /// Whether nobody else has signed since this driver did.
  bool is_last_to_sign() const;
  /// Before a driver that is not the last to sign writes anything.
  void sign();

 private:
  struct Rivals {
    /// The marks of each flag.
    std::map<std::string, FileNames> abandoned;
    bool is_any_live = false;
    bool is_any_earlier = false;
  };

  void wait_for_turn(const std::stop_token& stop);
  Rivals judge(const FileNames& marks);
  bool is_gone(const std::string& driver) const;
  void raise_flag();
  void check_flag(const FileNames& marks) const;
  void take_down(const std::string& flag, const FileNames& marks);
  void renew();
  void keep_renewing(const std::stop_token& done, const std::stop_source& lapse);
  bool is_fresh() const;
  std::string last_signature() const;
  void leave(bool unsigns);

  std::unique_ptr<Remote> marks_;
  double lease_seconds_;
  std::string machine_;
  /// `MACHINE-PID-NONCE`
  std::string driver_;
  /// `flag.TIME.COUNT.DRIVER`, to which each renewal adds a number.
  std::string flag_;
  std::int64_t renewals_ = 0;
  FileNames raised_;
  /// The marks as of this turn.
  FileNames listed_;
  /// `signed.COUNT.DRIVER`, which counts on from the last one there.
  std::string signature_;
  /// When each flag of the others was first seen.
  std::map<std::string, double> seen_at_;
  std::atomic<double> renewed_at_ = 0;
  /// Over `marks_` and `raised_`, during a turn.
  std::mutex mutex_;
};

}  // namespace rung::detail
