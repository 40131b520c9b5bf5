#include "programs/handed_directory.hpp"

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>
#include <vector>

#include "rung/detail/environment_variable.hpp"
#include "rung/error.hpp"
#include "store/checkpoint_files.hpp"
#include "store/files.hpp"
#include "text/strings.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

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

DirectorySurvey survey(const fs::path& dir) {
  DirectorySurvey found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(dir)) {
    ++found.entries;
    if (entry.is_symlink()) {
      continue;
    }
    if (entry.is_regular_file()) {
      found.bytes += entry.file_size();
      found.last_written = std::max(found.last_written, entry.last_write_time());
    } else if (is_checkpoint_of_rung(entry.path())) {
      found.holds_checkpoint_of_rung = true;
    }
  }
  return found;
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

void copy_tree(const fs::path& from, const fs::path& to) {
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
}

}  // namespace

HandedDirectory::HandedDirectory(fs::path named, const ProgramPlaces& places)
    : named_(std::move(named)) {
  try {
    if (!fs::is_directory(named_)) {
      refuse(fs::exists(named_) ? "is a file; put it in a directory of its own, and name that"
                                : "does not exist");
    }
    origin_ = fs::canonical(named_);
    check_place(places);
    survey_ = survey(origin_);
    if (survey_.holds_checkpoint_of_rung) {
      refuse("holds a checkpoint of rung's; save each checkpoint in a new directory");
    }
    // What a link leads to was not handed over, and may be needed again.
    if (fs::is_symlink(named_) ||
        (!move_aside(places.trial_dir) && !move_aside(origin_.parent_path()))) {
      copy_aside(places.trial_dir);
    }
  } catch (const fs::filesystem_error& error) {
    if (means_full_disk(error.code())) {
      throw storage_error("copy", named_, error.code());
    }
    refuse("cannot be taken: " + error.code().message());
  }
}

HandedDirectory::~HandedDirectory() {
  if (std::error_code ignored; !aside_.empty() && !is_copy_ && !is_in_use(origin_)) {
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
  throw InputError("the checkpoint " + in_quotes(valid_utf8(named_.native())) + ' ' + why);
}

void HandedDirectory::check_place(const ProgramPlaces& places) const {
  const std::string remedy = "; save each checkpoint in a new directory";
  const auto spare = [&](const fs::path& dir, const std::string& role) {
    if (is_within(dir, origin_)) {
      refuse((dir == origin_ ? "is " : "holds ") + role + ", which rung must not take" + remedy);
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
  if (stored.parent_path() == places.trial_dir &&
      survey(stored).last_written > fs::last_write_time(stored / manifest_name)) {
    withdraw_checkpoint(stored);
    refuse("was written over a checkpoint of rung's" + remedy + ", not named checkpoint_NNNNNN");
  }
  if (places.restore_dir) {
    spare(*places.restore_dir, "RUNG_RESTORE");
    if (is_within(origin_, *places.restore_dir)) {
      refuse("is inside RUNG_RESTORE, which is only to be read" + remedy);
    }
  }
  if (stored.has_relative_path()) {
    refuse(std::string(stored == origin_ ? "is" : "is inside") + " a checkpoint of rung's" +
           remedy);
  }
}

void HandedDirectory::check_unchanged(const fs::path& dir) const {
  if (survey(dir) != survey_) {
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

void HandedDirectory::copy_aside(const fs::path& parent) {
  std::error_code cause;
  aside_ = make_aside(parent, cause);
  if (cause) {
    throw storage_error("create a directory in", parent, cause);
  }
  is_copy_ = true;
  try {
    copy_tree(origin_, aside_);
    fs::permissions(aside_, fs::status(origin_).permissions(), fs::perm_options::add);
    check_unchanged(origin_);
    survey_ = survey(aside_);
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
    refuse("cannot be stored as " + name +
           ", since the program has made a directory of that name in RUNG_TRIAL_DIR; name yours "
           "differently, such as step_5");
  }
  check_unchanged(aside_);
  std::error_code cause;
  if (!is_export) {
    fs::rename(aside_, dir, cause);
  }
  if (is_export || cause) {
    copy_tree(aside_, dir);
    check_unchanged(aside_);
  }
  // One that came with a copy of `RUNG_RESTORE` may be a link to that checkpoint's own.
  fs::remove(dir / manifest_name);
  mend_links(dir);
  if (!is_export) {
    discard();
    stored_as_ = target;
  }
}

/// Links that lead out of the directory become absolute, and those that stay inside it relative.
void HandedDirectory::mend_links(const fs::path& dir) const {
  std::vector<fs::path> links;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(dir)) {
    if (entry.is_symlink()) {
      links.push_back(entry.path());
    }
  }
  for (const fs::path& link : links) {
    const fs::path old_parent = (origin_ / link.lexically_relative(dir)).parent_path();
    const fs::path end = (old_parent / fs::read_symlink(link)).lexically_normal();
    fs::remove(link);
    fs::create_symlink(is_within(end, origin_) ? end.lexically_relative(old_parent) : end, link);
  }
}

void withdraw_checkpoint(const fs::path& dir) {
  std::error_code pruned_already;
  fs::remove(dir / manifest_name, pruned_already);
}

}  // namespace rung::detail
