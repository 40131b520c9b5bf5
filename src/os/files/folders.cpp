#include "os/files/folders.hpp"

#include <cerrno>
#include <cstdlib>

#include "os/files/files.hpp"

namespace rung::detail {

namespace fs = std::filesystem;

Folders::~Folders() {
  if (!temporary_.empty()) {
    std::error_code ignored;
    fs::remove_all(temporary_, ignored);
  }
}

fs::path Folders::root() {
  if (!dir_.empty()) {
    return dir_;
  }
  const std::scoped_lock lock(mutex_);
  if (temporary_.empty()) {
    std::error_code cause;
    const fs::path parent = fs::temp_directory_path(cause);
    if (cause) {
      throw storage_error("find", "the directory for temporary files (TMPDIR)", cause);
    }
    std::string name = (settled_path(parent) / "rung-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) {
      throw storage_error("create a directory in", parent, {errno, std::generic_category()});
    }
    temporary_ = name;
  }
  return temporary_;
}

fs::path Folders::make_trial_dir(const std::string& dir_name) {
  fs::path dir = root() / dir_name;
  make_directories(dir);
  return dir;
}

fs::path settled_path(const fs::path& path) {
  std::error_code cause;
  fs::path settled = fs::absolute(path, cause);
  if (!cause) {
    settled = fs::weakly_canonical(settled, cause);
  }
  if (cause) {
    throw storage_error("resolve", path, cause);
  }
  return settled.has_filename() ? settled : settled.parent_path();
}

}  // namespace rung::detail
