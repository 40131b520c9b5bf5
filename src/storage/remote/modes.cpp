#include "storage/remote/modes.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>

#include "os/files/files.hpp"

namespace rung::detail {

std::optional<struct stat> facts_of(const std::filesystem::path& path) {
  struct stat facts = {};
  if (::lstat(path.c_str(), &facts) == 0) {
    return facts;
  }
  if (errno != ENOENT && errno != ENOTDIR) {
    throw storage_error("examine", path, {errno, std::generic_category()});
  }
  return std::nullopt;
}

mode_t kept_mode(const struct stat& facts) {
  return facts.st_mode & (S_ISDIR(facts.st_mode) ? 03777U : 0777U);
}

void set_mode(const std::filesystem::path& path, mode_t mode) {
  const std::optional<struct stat> facts = facts_of(path);
  if (!facts || S_ISLNK(facts->st_mode)) {
    return;
  }
  mode = S_ISDIR(facts->st_mode) ? (mode & 03777U) | (facts->st_mode & S_ISGID) : mode & 0777U;
  if (mode != (facts->st_mode & 07777U) && ::chmod(path.c_str(), mode) != 0 && errno != EPERM &&
      errno != ENOTSUP && errno != ENOSYS) {
    throw storage_error("set the mode of", path, {errno, std::generic_category()});
  }
}

void narrow_mode(const std::filesystem::path& dir, mode_t mode) {
  if (const std::optional<struct stat> facts = facts_of(dir)) {
    set_mode(dir, kept_mode(*facts) & (mode | S_IRWXU | S_ISVTX));
  }
}

PrivateDir::PrivateDir(const std::filesystem::path& start_of_name) {
  std::string name = start_of_name.string() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw storage_error("create a directory in", start_of_name.parent_path(),
                        {errno, std::generic_category()});
  }
  path_ = name;
}

PrivateDir::~PrivateDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace rung::detail
