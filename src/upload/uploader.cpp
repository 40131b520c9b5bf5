#include "upload/uploader.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "rung/error.hpp"
#include "runtime/sleep.hpp"
#include "store/checkpoint_files.hpp"
#include "store/files.hpp"
#include "store/store_reader.hpp"
#include "text/strings.hpp"

namespace rung::detail {
namespace {

constexpr double seconds_to_check_at_start = 20;
constexpr int last_round_tries = 3;

bool is_of_this_driver(const std::string& name) {
  return name.starts_with(store_file_name) || name == "rung.lock" || name == ".rung_driver";
}

/// A checksum covers its event's time, so no two histories share one.
bool is_contained_in(const Connection& theirs, const std::filesystem::path& dir) {
  if (!read_definition(theirs) || !has_work(theirs)) {
    return true;
  }
  const Connection ours = open_for_reading(dir);
  const std::string last =
      "SELECT checksum FROM events WHERE seq = " + std::to_string(last_seq_of(theirs));
  return read_definition(ours) && ours.integer_of(last.c_str()) == theirs.integer_of(last.c_str());
}

}  // namespace

Uploader::Uploader(std::filesystem::path dir, std::string place, std::unique_ptr<Remote> remote)
    : dir_(std::move(dir)), place_(std::move(place)), remote_(std::move(remote)) {}

void Uploader::note_kept(const std::filesystem::path& checkpoint) {
  kept_at_start_.insert(checkpoint.lexically_relative(dir_).string() + '/');
}

void Uploader::claim() {
  const FileNames names = remote_->list();
  if (std::ranges::count(names, store_file_name) > 0) {
    remove_tree(scratch());
    remote_->get({store_file_name}, scratch());
    const bool is_ours =
        is_contained_in({scratch() / store_file_name, Connection::Access::ReadFrozen}, dir_);
    remove_tree(scratch());
    if (!is_ours) {
      throw InputError(
          place_ + " holds an experiment with work that " + dir_.string() +
          " lacks; to carry that one on, move any local one aside and set storage.resume, or else "
          "choose another name");
    }
  }
  for (const std::string& name : names) {
    sent_[name] = {};
    if (const std::string checkpoint = checkpoint_of(name); !checkpoint.empty() &&
                                                            name == checkpoint + manifest_name &&
                                                            !kept_at_start_.contains(checkpoint)) {
      orphans_.push_back(checkpoint);
    }
  }
  is_claimed_ = true;
}

void Uploader::check_claim() {
  remote_->limits.seconds = seconds_to_check_at_start;
  try {
    claim();
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): the first round will warn of it.
  }
  remote_->limits = {};
}

void Uploader::start(double seconds, std::function<void(std::string)> warn) {
  thread_ = std::jthread([this, seconds, warn = std::move(warn)](const std::stop_token& stop) {
    remote_->limits.stop = stop;
    while (sleep_unless_stopped(seconds, stop)) {
      try {
        run_round();
      } catch (...) {
        if (!stop.stop_requested()) {
          warn("an upload failed, and will be tried again: " + describe(std::current_exception()));
        }
      }
    }
  });
}

void Uploader::prune(const std::filesystem::path& checkpoint) {
  const std::scoped_lock lock(mutex_);
  pruned_.push_back(checkpoint.lexically_relative(dir_).string() + '/');
  if (is_in_round_) {
    held_back_.push_back(checkpoint);
  } else {
    delete_checkpoint(checkpoint);
  }
}

void Uploader::run_round() {
  if (!is_claimed_) {
    claim();
  }
  std::vector<std::string> pruned;
  {
    const std::scoped_lock lock(mutex_);
    is_in_round_ = true;
    pruned = pruned_;
  }
  try {
    send(pruned);
  } catch (...) {
    end_round();
    throw;
  }
  end_round();
  const std::scoped_lock lock(mutex_);
  pruned_.erase(pruned_.begin(), pruned_.begin() + std::ssize(pruned));
}

void Uploader::end_round() {
  {
    const std::scoped_lock lock(mutex_);
    is_in_round_ = false;
  }
  std::ranges::for_each(std::exchange(held_back_, {}), delete_checkpoint);
  remove_tree(scratch());
}

void Uploader::send(const std::vector<std::string>& pruned) {
  const std::filesystem::path snapshot = scratch() / store_file_name;
  std::int64_t seq = last_seq_of(open_for_reading(dir_));
  if (seq != sent_seq_) {
    remove_tree(scratch());
    make_directories(scratch());
    const Connection copy(snapshot, Connection::Access::Create);
    copy.copy_from(open_for_reading(dir_));
    seq = last_seq_of(copy);
  }
  FileNames in_checkpoints;
  FileNames others;
  for (std::string& name : files_in(dir_)) {
    (checkpoint_of(name).empty() ? others : in_checkpoints).push_back(std::move(name));
  }
  send_changed(in_checkpoints);
  remove_stale_parts(in_checkpoints);
  // A resume needs none of these, and one that a trial keeps rewriting may fail again and again.
  std::exception_ptr failure;
  try {
    send_changed(others);
  } catch (const StorageError&) {
    failure = std::current_exception();
  }
  if (seq != sent_seq_) {
    remote_->put(scratch(), {store_file_name});
    sent_seq_ = seq;
  }
  // This run may have written one anew under the same name.
  std::erase_if(orphans_, [&](const std::string& orphan) { return exists(dir_ / orphan); });
  std::vector<std::string> given_up = orphans_;
  given_up.insert(given_up.end(), pruned.begin(), pruned.end());
  FileNames doomed;
  for (const std::string& dir : given_up) {
    for (auto file = sent_.lower_bound(dir); file != sent_.end() && file->first.starts_with(dir);
         ++file) {
      doomed.push_back(file->first);
    }
  }
  remove_remotely(doomed);
  orphans_.clear();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

/// An earlier attempt may have put other files under the name of a checkpoint.
void Uploader::remove_stale_parts(const FileNames& in_checkpoints) {
  const std::set<std::string> files(in_checkpoints.begin(), in_checkpoints.end());
  FileNames stale;
  for (const auto& [name, version] : sent_) {
    if (const std::string checkpoint = checkpoint_of(name);
        !checkpoint.empty() && !files.contains(name) &&
        files.contains(checkpoint + manifest_name)) {
      stale.push_back(name);
    }
  }
  remove_remotely(stale);
}

void Uploader::remove_remotely(const FileNames& names) {
  remote_->remove(names);
  for (const std::string& name : names) {
    sent_.erase(name);
  }
}

void Uploader::send_changed(const FileNames& names) {
  FileNames changed;
  std::vector<Version> versions;
  for (const std::string& name : names) {
    struct stat facts = {};
    if (is_of_this_driver(name) || ::lstat((dir_ / name).c_str(), &facts) != 0) {
      continue;
    }
    const Version version{facts.st_size,
                          facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec};
    if (sent_[name] != version) {
      changed.push_back(name);
      versions.push_back(version);
    }
  }
  remote_->put(dir_, changed);
  for (std::size_t i = 0; i < changed.size(); ++i) {
    sent_[changed[i]] = versions[i];
  }
}

void Uploader::finish(bool is_in_a_hurry) {
  stop();
  remote_->limits = {};
  for (int tries = 1;; ++tries) {
    try {
      run_round();
      return;
    } catch (const Error& error) {
      if (is_in_a_hurry || tries == last_round_tries) {
        throw UploadError(
            "the experiment is whole in " + dir_.string() +
            ", but its last upload failed, which resuming it will try again: " + error.what());
      }
    }
    sleep_unless_stopped(tries, {});
  }
}

}  // namespace rung::detail
