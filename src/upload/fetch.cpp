#include "upload/fetch.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "store/checkpoint_files.hpp"
#include "store/driver_lock.hpp"
#include "store/files.hpp"
#include "store/store_reader.hpp"
#include "text/crc32c.hpp"
#include "text/strings.hpp"

namespace rung::detail {

bool fetch_experiment(Remote& remote, const std::filesystem::path& dir) {
  // A refused run leaves an empty file.
  const auto has_store = [&] {
    std::error_code absent;
    const std::filesystem::path store = dir / store_file_name;
    return (std::filesystem::file_size(store, absent) > 0 && !absent) ||
           std::filesystem::exists(store.string() + "-wal", absent);
  };
  if (has_store()) {
    return false;
  }
  FileNames names = remote.list();
  if (std::erase(names, store_file_name) == 0) {
    return false;
  }
  // Half a checkpoint would pass for a directory that the trial has made.
  const std::set<std::string> all(names.begin(), names.end());
  std::erase_if(names, [&](const std::string& name) {
    const std::string checkpoint = checkpoint_of(name);
    return !checkpoint.empty() && !all.contains(checkpoint + manifest_name);
  });
  make_directories(dir);
  const DriverLock lock(dir);
  if (has_store()) {
    return false;
  }
  remote.get(names, dir);
  const std::filesystem::path aside = dir / ".rung_writing_store";
  remote.get({store_file_name}, aside);
  rename_path(aside / store_file_name, dir / store_file_name);
  remove_tree(aside);
  return true;
}

std::filesystem::path fetch_checkpoint(const std::string& uri, const std::filesystem::path& parent,
                                       bool is_resumed) {
  const std::unique_ptr<Remote> remote = open_remote(uri);
  if (const std::optional<std::filesystem::path> path = local_path_of(uri)) {
    return *path;
  }
  std::filesystem::path dir = parent / ".rung_fetched" / std::to_string(crc32c(uri));
  const std::filesystem::path mark_of_whole = dir.string() + ".whole";
  if (is_resumed && exists(mark_of_whole) && exists(dir)) {
    return dir;
  }
  const FileNames names = remote->list();
  if (names.empty()) {
    throw InputError("checkpoints.restore is " + in_quotes(uri) + ", where there are no files");
  }
  remove_tree(mark_of_whole);
  remote->get(names, dir);
  for (const std::string& name : files_in(dir)) {
    if (std::ranges::count(names, name) == 0) {
      remove_tree(dir / name);
    }
  }
  File(mark_of_whole, O_WRONLY | O_CREAT).sync();
  return dir;
}

}  // namespace rung::detail
