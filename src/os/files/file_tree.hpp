#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace rung::detail {

using FileTime = std::chrono::sys_time<std::chrono::nanoseconds>;

struct FileTimes {
  /// Some file systems do not record it.
  std::optional<FileTime> born;
  FileTime written;
  /// The last change to its content, names or permissions (ctime). No program can set it back.
  FileTime changed;
};

/// A file or a directory, as a reader finds it.
struct TreeEntry {
  /// Below the top, and empty for the top itself.
  std::filesystem::path name;
  bool is_directory = false;
  std::uint64_t bytes = 0;
  std::uint64_t inode = 0;
  std::filesystem::perms permissions = std::filesystem::perms::none;
  /// Of the content, wherever a link has led.
  FileTimes times;
  /// Set if the name is a symbolic link.
  std::optional<FileTimes> link_times;
  bool is_below_link = false;
  bool has_other_names = false;

  bool is_linked() const { return link_times || is_below_link || has_other_names; }
};

/// Whether `inner` is `outer`, or below it, by their names alone.
bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer);

// These throw `std::filesystem::filesystem_error`.

FileTimes times_of(const std::filesystem::path& path);

/// Whether some process has it open for writing. False if the file system cannot tell.
bool is_being_written(const std::filesystem::path& file);

/// `top` and all below it, with links followed, sorted by name. It leaves out pipes, sockets and
/// devices. Throws `InputError` for a link that leads nowhere, or in a circle.
std::vector<TreeEntry> list_tree(const std::filesystem::path& top);

/// Copies the content of those entries of `from` into the empty directory `to`.
void copy_entries(const std::filesystem::path& from, std::span<const TreeEntry> entries,
                  const std::filesystem::path& to);

}  // namespace rung::detail
