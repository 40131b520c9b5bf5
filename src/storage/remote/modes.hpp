#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>

namespace rung::detail {

/// What lstat(2) says, or nothing if the path is gone.
std::optional<struct stat> facts_of(const std::filesystem::path& path);

/// When it was last written.
inline std::int64_t nanoseconds_of(const struct stat& facts) {
  return facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec;
}

/// The bits that a copy keeps. It may have another owner, so a file loses its set-id bits.
mode_t kept_mode(const struct stat& facts);

/// A directory keeps a set-group-id bit that it has inherited. It passes over a link, a path that
/// is gone, and a file system without modes.
void set_mode(const std::filesystem::path& path, mode_t mode);

/// For the top of a copy, which its owner may have made private beforehand.
void narrow_mode(const std::filesystem::path& dir, mode_t mode);

/// An empty directory for the owner alone, with a new name, removed with all that it holds.
class PrivateDir {
 public:
  explicit PrivateDir(const std::filesystem::path& start_of_name);
  PrivateDir(const PrivateDir&) = delete;
  PrivateDir& operator=(const PrivateDir&) = delete;
  ~PrivateDir();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace rung::detail
