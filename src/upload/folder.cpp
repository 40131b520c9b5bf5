// A remote that is a directory of this machine, such as a mounted one.

#include <unistd.h>

#include <utility>

#include "store/checkpoint_files.hpp"
#include "store/files.hpp"
#include "upload/remote.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& from, const fs::path& to) {
  std::error_code absent;
  return !fs::is_symlink(from, absent) && fs::exists(to, absent) &&
         fs::file_size(from, absent) == fs::file_size(to, absent) &&
         fs::last_write_time(from, absent) == fs::last_write_time(to, absent);
}

void copy_whole(const fs::path& from, const fs::path& to) {
  std::error_code cause;
  const bool is_link = fs::is_symlink(from, cause);
  // Taken first, so that a file which grows meanwhile is copied again.
  const fs::file_time_type written = fs::last_write_time(from, cause);
  if ((!is_link && cause == std::errc::no_such_file_or_directory) || is_same_file(from, to)) {
    return;
  }
  make_directories(to.parent_path());
  const fs::path aside =
      to.parent_path() / (std::string(staging_prefix) + std::to_string(::gettid()));
  remove_tree(aside);
  fs::copy(from, aside, fs::copy_options::copy_symlinks, cause);
  if (cause) {
    remove_tree(aside);
    throw storage_error("copy " + from.string() + " to", to, cause);
  }
  if (!is_link) {
    fs::last_write_time(aside, written, cause);
    sync_path(aside);
  }
  rename_path(aside, to);
  sync_path(to.parent_path());
}

class Folder final : public Remote {
 public:
  explicit Folder(fs::path dir) : dir_(std::move(dir)) {}

  FileNames list() override { return files_in(dir_); }
  void put(const fs::path& from, const FileNames& names) override { copy(from, names, dir_); }
  void get(const FileNames& names, const fs::path& to) override { copy(dir_, names, to); }

  void remove(const FileNames& names) override {
    for (const std::string& name : names) {
      remove_tree(dir_ / name);
      std::error_code is_not_empty;
      for (fs::path above = fs::path(name).parent_path();
           !above.empty() && fs::remove(dir_ / above, is_not_empty);) {
        above = above.parent_path();
      }
    }
  }

 private:
  void copy(const fs::path& from, const FileNames& names, const fs::path& to) const {
    for (const std::string& name : names) {
      if (limits.stop.stop_requested()) {
        throw StorageError("the copy to " + to.string() + " was stopped");
      }
      copy_whole(from / name, to / name);
    }
  }

  fs::path dir_;
};

void gather_files(const fs::path& dir, const std::string& prefix, FileNames& names) {
  std::error_code cause;
  for (fs::directory_iterator entry(dir, cause), end; !cause && entry != end;
       entry.increment(cause)) {
    const std::string name = entry->path().filename().string();
    std::error_code is_gone;
    const fs::file_type type = entry->symlink_status(is_gone).type();
    if (name.starts_with(staging_prefix)) {
      continue;
    }
    if (type == fs::file_type::directory) {
      gather_files(entry->path(), prefix + name + '/', names);
    } else if (type == fs::file_type::regular || type == fs::file_type::symlink) {
      names.push_back(prefix + name);
    }
  }
  if (cause && cause != std::errc::no_such_file_or_directory) {
    throw storage_error("list", dir, cause);
  }
}

}  // namespace

FileNames files_in(const fs::path& dir) {
  FileNames names;
  gather_files(dir, "", names);
  return names;
}

std::unique_ptr<Remote> open_folder(fs::path dir) {
  return std::make_unique<Folder>(std::move(dir));
}

}  // namespace rung::detail
