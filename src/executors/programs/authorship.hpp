#pragma once

#include <filesystem>
#include <span>

#include "os/files/file_tree.hpp"

namespace rung::detail {

/// Tells by their times which files an attempt has made. Make it just before the program starts.
class Authorship {
 public:
  explicit Authorship(const std::filesystem::path& trial_dir);

  enum class Place {
    /// In the trial's directory, where it may also hold names that the attempt merely wrote to.
    Private,
    /// As `mkdtemp` makes it, where no user keeps files.
    Temporary,
    Shared,
  };

  /// Whether it made every name in the tree, so that removing the tree loses nothing else.
  bool has_made(std::span<const TreeEntry> tree, Place place) const;

  bool has_written(const TreeEntry& entry) const { return entry.times.written >= attempt_began_; }

  /// Whether the file was written during the experiment, but not touched by this attempt.
  bool is_left_over(const TreeEntry& entry) const;

 private:
  FileTime experiment_began_;
  FileTime attempt_began_;
};

}  // namespace rung::detail
