#include "executors/programs/authorship.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <thread>
#include <utility>
#include <vector>

#include "os/files/files.hpp"

namespace rung::detail {
namespace {

/// The file system's own clock, which ticks coarsely, and may be a server's.
FileTime touch(const std::filesystem::path& dir) {
  if (::utimensat(AT_FDCWD, dir.c_str(), nullptr, 0) != 0) {
    throw storage_error("touch", dir, {errno, std::generic_category()});
  }
  return times_of(dir).written;
}

/// Birth times do not say who made a file. A program saves in one go, so a directory that has stood
/// idle at any time since it was made may hold one that the user has put there.
bool is_one_save(std::span<const TreeEntry> tree) {
  constexpr std::chrono::milliseconds longest_pause(250);
  // The program has saved something, so a lone file is its own.
  if (std::ranges::count(tree, false, &TreeEntry::is_directory) < 2) {
    return true;
  }
  std::vector<std::pair<FileTime, FileTime>> writings;
  for (const TreeEntry& entry : tree) {
    if (!entry.is_below_link) {
      const FileTimes& times = entry.link_times ? *entry.link_times : entry.times;
      const FileTime began =
          entry.has_other_names ? times.changed : times.born.value_or(times.changed);
      writings.emplace_back(began, entry.is_directory ? began : times.changed);
    }
  }
  std::ranges::sort(writings);
  FileTime busy_until = writings.empty() ? FileTime() : writings.front().first;
  for (const auto& [began, ended] : writings) {
    if (began > busy_until + longest_pause) {
      return false;
    }
    busy_until = std::max(busy_until, ended);
  }
  return true;
}

}  // namespace

Authorship::Authorship(const std::filesystem::path& trial_dir) : attempt_began_(touch(trial_dir)) {
  experiment_began_ = times_of(trial_dir.parent_path()).born.value_or(FileTime::max());
  // A file that was made just before the experiment must not bear the time of its first attempt.
  constexpr std::chrono::milliseconds longest_tick(10);
  for (std::chrono::milliseconds waited(0);
       attempt_began_ == experiment_began_ && waited <= longest_tick; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    attempt_began_ = touch(trial_dir);
  }
}

bool Authorship::has_made(std::span<const TreeEntry> tree, Place place) const {
  const bool is_private = place == Place::Private;
  const auto is_new = [&](const TreeEntry& entry) {
    const FileTimes& times = entry.link_times ? *entry.link_times : entry.times;
    const bool is_new_hard_link = entry.has_other_names && times.changed >= attempt_began_;
    return entry.is_below_link || is_new_hard_link || times.born >= attempt_began_ ||
           (is_private && (entry.is_directory || times.written >= attempt_began_));
  };
  return std::ranges::all_of(tree, is_new) && (place != Place::Shared || is_one_save(tree));
}

bool Authorship::is_left_over(const TreeEntry& entry) const {
  return !entry.is_directory && !entry.is_below_link && entry.times.written > experiment_began_ &&
         std::max(entry.times.changed, entry.times.written) < attempt_began_;
}

}  // namespace rung::detail
