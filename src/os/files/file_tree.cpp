#include "os/files/file_tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "core/text/strings.hpp"
#include "os/files/files.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

struct statx examine(const fs::path& path, int flags) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    throw fs::filesystem_error("statx", path, {errno, std::generic_category()});
  }
  return status;
}

FileTimes times_in(const struct statx& status) {
  const auto time = [](const statx_timestamp& stamp) {
    return FileTime(std::chrono::seconds(stamp.tv_sec) + std::chrono::nanoseconds(stamp.tv_nsec));
  };
  const bool knows_birth = (status.stx_mask & STATX_BTIME) != 0;
  return {.born = knows_birth ? std::optional(time(status.stx_btime)) : std::nullopt,
          .written = time(status.stx_mtime),
          .changed = time(status.stx_ctime)};
}

class TreeLister {
 public:
  void add(const fs::path& path, TreeEntry entry) {
    struct statx status = examine(path, AT_SYMLINK_NOFOLLOW);
    if (S_ISLNK(status.stx_mode)) {
      entry.link_times = times_in(status);
      check_link(path, entry.name);
      status = examine(path, 0);
    }
    entry.is_directory = S_ISDIR(status.stx_mode);
    if (!entry.is_directory && !S_ISREG(status.stx_mode)) {
      return;
    }
    entry.bytes = entry.is_directory ? 0 : status.stx_size;
    entry.permissions = static_cast<fs::perms>(status.stx_mode) & fs::perms::all;
    entry.inode = status.stx_ino;
    entry.times = times_in(status);
    entry.has_other_names = !entry.is_directory && status.stx_nlink > 1;
    entries_.push_back(entry);
    if (entry.is_directory) {
      add_children(path, entry);
    }
  }

  std::vector<TreeEntry> take() { return std::move(entries_); }

 private:
  void add_children(const fs::path& path, const TreeEntry& parent) {
    std::vector<fs::path> children(fs::directory_iterator(path), {});
    std::ranges::sort(children);
    open_.push_back(path);
    for (const fs::path& child : children) {
      add(child, {.name = parent.name / child.filename(),
                  .times = {},
                  .link_times = {},
                  .is_below_link = parent.is_below_link || parent.link_times});
    }
    open_.pop_back();
  }

  void check_link(const fs::path& link, const fs::path& name) const {
    const std::string shown = valid_utf8(name.native());
    std::error_code cause;
    const fs::path end = fs::canonical(link, cause);
    if (cause) {
      throw InputError(
          fmt::format("has a link, '{}', that cannot be followed: {}", shown, cause.message()));
    }
    const auto holds = [&](const fs::path& dir) { return is_within(fs::canonical(dir), end); };
    if (std::ranges::any_of(open_, holds)) {
      throw InputError(
          fmt::format("has a link, '{}', that leads to a directory that holds it", shown));
    }
  }

  std::vector<TreeEntry> entries_;
  std::vector<fs::path> open_;
};

}  // namespace

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

FileTimes times_of(const fs::path& path) { return times_in(examine(path, 0)); }

bool is_being_written(const fs::path& file) {
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  // A read lease is refused while there is a writer. One that comes while it is held causes a
  // signal, and SIGURG does nothing by default.
  const bool is_refused = ::fcntl(descriptor, F_SETSIG, SIGURG) == 0 &&
                          ::fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
  ::fcntl(descriptor, F_SETLEASE, F_UNLCK);
  ::close(descriptor);
  return is_refused && !is_on_network(file);
}

std::vector<TreeEntry> list_tree(const fs::path& top) {
  TreeLister lister;
  lister.add(top, {});
  return lister.take();
}

void copy_entries(const fs::path& from, std::span<const TreeEntry> entries, const fs::path& to) {
  for (const TreeEntry& entry : entries) {
    if (entry.is_directory) {
      fs::create_directory(to / entry.name);
      // The copy of a read-only directory must be writable, to be filled now and deleted later.
      fs::permissions(to / entry.name, entry.permissions | fs::perms::owner_all);
    } else {
      fs::copy_file(from / entry.name, to / entry.name);
    }
  }
}

}  // namespace rung::detail
