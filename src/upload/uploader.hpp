#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "upload/remote.hpp"

namespace rung::detail {

/// Keeps a copy of an experiment's directory that can be resumed at every moment. A round takes a
/// snapshot of the store, sends the files that have changed, then the snapshot, and only then
/// deletes the checkpoints that the snapshot no longer names.
class Uploader {
 public:
  Uploader(std::filesystem::path dir, std::string place, std::unique_ptr<Remote> remote);

  /// Tells it of a checkpoint that the store named when it was opened. The remote keeps such a one
  /// until it is pruned, even if the local copy is deleted by hand.
  void note_kept(const std::filesystem::path& checkpoint);
  /// Throws `InputError` if the remote holds work that the local store lacks. If it cannot be
  /// reached, that is checked before the first upload.
  void check_claim();
  /// `warn` hears of failures, on the thread that this starts.
  void start(double seconds, std::function<void(std::string)> warn);
  /// Deletes a checkpoint that the store has given up, as soon as no round needs it.
  void prune(const std::filesystem::path& checkpoint);
  /// Cuts a round short.
  void stop() { thread_ = {}; }
  /// The last round, once nothing is written any more. Throws `UploadError` if it keeps
  /// failing, or in a hurry if it fails once.
  void finish(bool is_in_a_hurry);

 private:
  struct Version {
    std::int64_t bytes = -1;
    std::int64_t nanoseconds = 0;

    friend bool operator==(const Version&, const Version&) = default;
  };

  void claim();
  void run_round();
  void send(const std::vector<std::string>& pruned);
  void send_changed(const FileNames& names);
  void remove_stale_parts(const FileNames& in_checkpoints);
  void remove_remotely(const FileNames& names);
  void end_round();
  std::filesystem::path scratch() const { return dir_ / ".rung_writing_upload"; }

  std::filesystem::path dir_;
  std::string place_;
  std::unique_ptr<Remote> remote_;
  bool is_claimed_ = false;
  /// What the remote may have, and as of when if this run has sent it.
  std::map<std::string, Version> sent_;
  std::int64_t sent_seq_ = -1;
  std::set<std::string> kept_at_start_;
  /// Checkpoints that an earlier driver sent and the store has given up, or never named.
  std::vector<std::string> orphans_;

  std::mutex mutex_;
  bool is_in_round_ = false;
  std::vector<std::filesystem::path> held_back_;
  /// Relative paths, of checkpoints that the remote may still have.
  std::vector<std::string> pruned_;
  std::jthread thread_;
};

}  // namespace rung::detail
