#include "executors/programs/handed_directory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text/strings.hpp"
#include "os/files/files.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/error.hpp"
#include "storage/checkpoints/checkpoint_files.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* remedy = "; save each checkpoint in a new directory under RUNG_TRIAL_DIR";

bool is_in_use(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

/// A program's copy of `RUNG_RESTORE` has a manifest too, so the name counts as well.
bool is_checkpoint_of_rung(const fs::path& dir) {
  return (is_checkpoint_name(dir.filename().native()) ||
          dir.parent_path().filename() == "export") &&
         is_in_use(dir / manifest_name);
}

bool has_file_newer_than_manifest(const fs::path& checkpoint) {
  const FileTime stored = times_of(checkpoint / manifest_name).written;
  return std::ranges::any_of(list_tree(checkpoint), [&](const TreeEntry& entry) {
    return !entry.is_directory && entry.times.written > stored;
  });
}

/// Programs keep these open, and a line more or less does not spoil a checkpoint.
bool is_log(const TreeEntry& entry) {
  const std::string name = entry.name.filename();
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  return std::ranges::any_of(
      std::array{"log", "tfevents", ".csv", ".jsonl", ".txt", ".out", ".err"}, has);
}

Authorship::Place place_of(const fs::path& dir, const ProgramPlaces& places) {
  if (is_within(dir, places.trial_dir)) {
    return Authorship::Place::Private;
  }
  std::error_code absent;
  const bool is_temporary =
      fs::equivalent(dir.parent_path(), fs::temp_directory_path(absent), absent) &&
      fs::status(dir).permissions() == fs::perms::owner_all;
  return is_temporary ? Authorship::Place::Temporary : Authorship::Place::Shared;
}

/// An empty directory, under a name that a resume sweeps from a trial's directory.
fs::path make_aside(const fs::path& parent, std::error_code& cause) {
  std::string name = parent / (std::string(staging_prefix) + "XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) {
    cause.assign(errno, std::generic_category());
    return {};
  }
  return name;
}

}  // namespace

bool is_unchanged(std::span<const TreeEntry> before, std::span<const TreeEntry> after) {
  return std::ranges::equal(before, after, [](const TreeEntry& one, const TreeEntry& other) {
    return one.name == other.name && one.bytes == other.bytes &&
           (one.is_directory || one.times.written == other.times.written);
  });
}

HandedDirectory::HandedDirectory(fs::path named, const ProgramPlaces& places)
    : named_(std::move(named)) {
  try {
    if (!fs::is_directory(named_)) {
      refuse(fs::exists(named_) ? "is a file; put it in a directory of its own, and name that"
                                : "does not exist; rung takes it a moment after the line is "
                                  "printed, so leave it there");
    }
    origin_ = fs::canonical(named_);
    check_place(places);
    take(places);
  } catch (const fs::filesystem_error& error) {
    if (means_full_disk(error.code())) {
      throw storage_error("copy", named_, error.code());
    }
    refuse("cannot be taken: " + error.code().message());
  }
}

HandedDirectory::~HandedDirectory() {
  if (std::error_code ignored; !aside_.empty() && has_left_origin_ && !is_in_use(origin_)) {
    fs::rename(aside_, origin_, ignored);
  }
  discard();
}

void HandedDirectory::discard() {
  if (std::error_code ignored; !aside_.empty()) {
    fs::remove_all(std::exchange(aside_, {}), ignored);
  }
}

void HandedDirectory::refuse(const std::string& why) const {
  throw InputError(
      fmt::format("the checkpoint {} {}", in_quotes(valid_utf8(named_.native())), why));
}

std::vector<TreeEntry> HandedDirectory::list(const fs::path& dir) const {
  try {
    return list_tree(dir);
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

void HandedDirectory::take(const ProgramPlaces& places) {
  entries_ = list(origin_);
  for (const TreeEntry& entry : entries_) {
    const bool is_reached_by_link = entry.link_times || entry.is_below_link;
    const fs::path path = origin_ / entry.name;
    if (!is_reached_by_link && entry.is_directory && is_checkpoint_of_rung(path)) {
      refuse(std::string("holds a checkpoint of rung's") + remedy);
    }
  }
  claim_linked_files(places);
  // What a link leads to was not handed over, and may be needed again.
  const bool is_link = fs::is_symlink(named_);
  // Moving a file that is open would let the program write into the checkpoint.
  const auto is_open = [&](const TreeEntry& entry) {
    return !entry.is_directory && !entry.is_linked() && is_being_written(origin_ / entry.name);
  };
  std::ranges::copy_if(entries_, std::back_inserter(open_files_), is_open);
  const bool is_own = !is_link && open_files_.empty() &&
                      places.authorship.has_made(entries_, place_of(origin_, places));
  if (is_own && std::ranges::none_of(entries_, &TreeEntry::is_linked) &&
      (move_aside(places.trial_dir) || move_aside(origin_.parent_path()))) {
    has_left_origin_ = true;
    return;
  }
  if (!is_own && !is_link) {
    left_in_place_ = entries_;
  }
  copy_aside(places);
  if (std::error_code stays; is_own) {
    fs::remove_all(origin_, stays);
    has_left_origin_ = true;
  }
}

void HandedDirectory::claim_linked_files(const ProgramPlaces& places) {
  const bool has_own_file = std::ranges::any_of(
      entries_, [](const TreeEntry& entry) { return !entry.is_directory && !entry.is_linked(); });
  for (const TreeEntry& entry : entries_) {
    if (entry.is_directory || !entry.is_linked() || !places.authorship.has_written(entry)) {
      continue;
    }
    const fs::path end = fs::canonical(origin_ / entry.name);
    const auto count = [](FileTime time) {
      return std::to_string(time.time_since_epoch().count());
    };
    const std::string version = has_own_file ? count(entry.times.written) : "";
    if ((entry.link_times || entry.is_below_link) && !is_within(end, places.trial_dir)) {
      link_claims_.push_back({.place = end, .version = version});
    } else if (entry.has_other_names && entry.times.born) {
      // Its other names are unknown, and a number alone may be used again.
      link_claims_.push_back(
          {.place = "inode " + std::to_string(entry.inode) + " of " + count(*entry.times.born),
           .shown = end,
           .version = version});
    }
  }
}

void HandedDirectory::check_place(const ProgramPlaces& places) const {
  const auto spare = [&](const fs::path& dir, const std::string& role) {
    if (is_within(dir, origin_)) {
      refuse(fmt::format("{}{}, which rung must not take{}", dir == origin_ ? "is " : "holds ",
                         role, remedy));
    }
  };
  spare(places.trial_dir, "RUNG_TRIAL_DIR");
  spare(places.working_dir, "the working directory");
  for (const char* variable : {"HOME", "TMPDIR"}) {
    const std::string dir = environment_variable(variable);
    if (std::error_code absent; fs::exists(dir, absent)) {
      spare(fs::canonical(dir), variable);
    }
  }
  spare("/tmp", "the directory for temporary files");

  fs::path stored = origin_;
  while (stored.has_relative_path() && !is_checkpoint_of_rung(stored)) {
    stored = stored.parent_path();
  }
  if (stored.parent_path() == places.trial_dir && has_file_newer_than_manifest(stored)) {
    withdraw_checkpoint(stored);
    refuse(fmt::format("was written over a checkpoint of rung's{}, not named checkpoint_NNNNNN",
                       remedy));
  }
  if (places.restore_dir) {
    spare(*places.restore_dir, "RUNG_RESTORE");
    if (is_within(origin_, *places.restore_dir)) {
      refuse(std::string("is inside RUNG_RESTORE, which is only to be read") + remedy);
    }
  }
  if (stored.has_relative_path()) {
    refuse(
        fmt::format("{} a checkpoint of rung's{}", stored == origin_ ? "is" : "is inside", remedy));
  }
}

void HandedDirectory::check_unchanged(const fs::path& dir) const {
  const auto without_open_logs = [&](std::vector<TreeEntry> entries) {
    std::erase_if(entries, [&](const TreeEntry& entry) {
      return is_log(entry) && std::ranges::count(open_files_, entry.name, &TreeEntry::name) > 0;
    });
    return entries;
  };
  const auto has_grown = [&](const TreeEntry& entry) {
    std::error_code absent;
    return !is_log(entry) && fs::file_size(origin_ / entry.name, absent) != entry.bytes;
  };
  if (!is_unchanged(without_open_logs(entries_), without_open_logs(list(dir))) ||
      std::ranges::any_of(open_files_, has_grown)) {
    refuse("changed after it was handed over; close its files before printing the RUNG line");
  }
}

bool HandedDirectory::move_aside(const fs::path& parent) {
  std::error_code cause;
  aside_ = make_aside(parent, cause);
  if (!cause) {
    fs::rename(origin_, aside_, cause);
  }
  if (cause) {
    discard();
  }
  return !cause;
}

void HandedDirectory::copy_aside(const ProgramPlaces& places) {
  // A retry need not write again what it has been restored with.
  const auto was_restored = [&](const TreeEntry& entry) {
    std::error_code absent;
    const fs::path restored = places.restore_dir.value_or("") / entry.name;
    return places.restore_dir && fs::file_size(restored, absent) == entry.bytes &&
           checksum_of_file(restored, entry.bytes) ==
               checksum_of_file(origin_ / entry.name, entry.bytes);
  };
  const bool takes_all = is_within(origin_, places.trial_dir);
  std::vector<TreeEntry> taken;
  for (const TreeEntry& entry : entries_) {
    if (takes_all || entry.link_times || !places.authorship.is_left_over(entry) ||
        was_restored(entry)) {
      taken.push_back(entry);
    } else {
      left_out_ = left_out_.empty() ? origin_ / entry.name : left_out_;
    }
  }
  if (!left_out_.empty() && std::ranges::all_of(taken, &TreeEntry::is_directory)) {
    refuse(std::string("holds only what earlier attempts have left") + remedy);
  }
  std::error_code cause;
  aside_ = make_aside(places.trial_dir, cause);
  if (cause) {
    throw storage_error("create a directory in", places.trial_dir, cause);
  }
  try {
    copy_entries(origin_, taken, aside_);
    check_unchanged(origin_);
    entries_ = list(aside_);
  } catch (...) {
    discard();
    throw;
  }
}

void HandedDirectory::save_into(const fs::path& dir) {
  const std::string name = dir.stem().native().substr(staging_prefix.size());
  const fs::path target = dir.parent_path() / name;
  const bool is_export = !is_checkpoint_name(name);
  // It would be deleted to make room.
  if (!is_export && is_in_use(target) && !is_checkpoint_of_rung(target)) {
    refuse(
        fmt::format("cannot be stored as {}, since the program has made a directory of that name "
                    "in RUNG_TRIAL_DIR; name yours differently, such as step_5",
                    name));
  }
  check_unchanged(aside_);
  std::error_code cause;
  if (!is_export) {
    fs::rename(aside_, dir, cause);
  }
  if (is_export || cause) {
    copy_entries(aside_, entries_, dir);
    check_unchanged(aside_);
  }
  if (!is_export) {
    discard();
    stored_as_ = target;
  }
}

void withdraw_checkpoint(const fs::path& dir) {
  std::error_code pruned_already;
  fs::remove(dir / manifest_name, pruned_already);
}

}  // namespace rung::detail
