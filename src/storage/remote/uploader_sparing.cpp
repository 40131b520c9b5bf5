// Which files on the remote an uploader may write over or delete.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "os/files/files.hpp"
#include "rung/error.hpp"
#include "storage/checkpoints/checkpoint_files.hpp"
#include "storage/layout/reserved_names.hpp"
#include "storage/remote/modes.hpp"
#include "storage/remote/uploader.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

/// Like `checkpoint_of`, but also for exports, which have a manifest too.
std::string saved_dir_of(const std::string& name) {
  const FileNames dirs = directories_of(name);
  const bool is_export = dirs.size() >= 3 && (dirs[2] == dirs[0] + "export/model/" ||
                                              dirs[2] == dirs[0] + "export/checkpoint/");
  return is_export ? dirs[2] : checkpoint_of(name);
}

/// The manifest of `top / dir` and the files that it lists, or none if it cannot be read.
std::set<std::string> own_files_of(const fs::path& top, const std::string& dir) {
  try {
    std::set<std::string> names = {dir + manifest_name};
    for (const fs::path& file : files_in_manifest(top / dir)) {
      names.insert(dir + file.string());
    }
    return names;
  } catch (const InputError&) {
    return {};
  }
}

/// Whether it is one of the files in a trial's directory that rung can write again from the store.
bool is_view_of_store(const std::string& name) {
  const std::string inner = name.substr(name.find('/') + 1);
  const std::string_view prefix = second_name_prefix;
  const std::string log = inner.substr(inner.starts_with(prefix) ? prefix.size() : 0);
  return inner != name &&
         (inner == ".rung_config.json" || std::ranges::count(log_file_names, log) > 0 ||
          (log.starts_with("events.out.tfevents.") && log.ends_with(".rung")));
}

/// Returns the name of a copy of `theirs / name` in `ours`, or nothing if the local file holds all
/// of it. `stem` is that file, or the directory above it that is about to be replaced.
std::optional<std::string> copy_beside(const fs::path& theirs, const fs::path& ours,
                                       const std::string& name, const std::string& stem) {
  const std::optional<struct stat> there = facts_of(theirs / name);
  if (!there) {
    return std::nullopt;
  }
  const auto bytes = static_cast<std::uintmax_t>(there->st_size);
  const std::uint32_t sum = checksum_of_file(theirs / name, bytes);
  const auto starts_alike = [&](const fs::path& file) {
    std::error_code absent;
    return fs::is_regular_file(file, absent) && fs::file_size(file, absent) >= bytes &&
           checksum_of_file(file, bytes) == sum;
  };
  if (starts_alike(ours / name)) {
    return std::nullopt;
  }
  std::string copy = stem + ".remote_" + std::to_string(sum) + name.substr(stem.size());
  if (!starts_alike(ours / copy)) {
    make_directories((ours / copy).parent_path());
    set_mode((theirs / name).parent_path(), S_IRWXU);
    rename_path(theirs / name, ours / copy);
  }
  return copy;
}

}  // namespace

Uploader::Outgoing Uploader::sort_out(const std::set<std::string>& given_up) {
  std::map<std::string, FileNames> by_dir;
  for (std::string& name : entries_in(dir_)) {
    by_dir[saved_dir_of(name)].push_back(std::move(name));
  }
  Outgoing outgoing{.saved = {}, .others = std::exchange(by_dir[""], {})};
  for (auto& [dir, names] : by_dir) {
    if (std::ranges::none_of(names, [this](const auto& name) { return has_changed(name); })) {
      continue;
    }
    // Otherwise the trial made it, or it is what pruning has left.
    const bool is_saved = std::ranges::count(names, dir + manifest_name) > 0 ||
                          (sent_.contains(dir + manifest_name) && !given_up.contains(dir));
    const std::set<std::string> own = own_files_of(dir_, dir);
    if (is_saved) {
      kept_.insert(dir);
    }
    for (std::string& name : names) {
      const bool is_own = is_saved && (own.empty() || own.contains(name) || name.ends_with('/'));
      (is_own ? outgoing.saved[dir] : outgoing.others).push_back(std::move(name));
    }
  }
  return outgoing;
}

bool Uploader::is_as_here(const std::string& name, const FileStamps& there) const {
  const std::optional<Version> here = version_here(name);
  return here && there.contains(name) &&
         there.at(name) == FileStamp{.bytes = here->bytes, .nanoseconds = here->nanoseconds};
}

/// Marks a file as sent, so that uploads skip it until it changes again.
void Uploader::pass_over(const std::string& name) {
  sent_[name] = version_here(name).value_or(Version());
}

void Uploader::send_saved(std::map<std::string, FileNames> saved) {
  std::map<std::string, std::set<std::string>> known;
  FileNames asked;
  for (const auto& [dir, names] : saved) {
    if (sent_.contains(dir + manifest_name)) {
      std::set<std::string>& own = known[dir] = own_files_of(dir_, dir);
      own.insert(dir + manifest_name);
      asked.insert(asked.end(), own.begin(), own.end());
    }
  }
  const FileStamps there = remote_->stamps_of(asked);
  std::set<std::string> replaced;
  for (const auto& [dir, own] : known) {
    if (!there.contains(dir + manifest_name) ||
        std::ranges::all_of(own, [&](const auto& name) { return is_as_here(name, there); })) {
      continue;
    }
    if (const std::optional<std::string> damage = find_checkpoint_damage(dir_ / dir)) {
      warn("damaged " + dir, fmt::format("{} is damaged ({}), so its copy in {} is left as it is",
                                         (dir_ / dir).string(), *damage, place_));
      std::ranges::for_each(saved[dir], [this](const auto& name) { pass_over(name); });
      saved.erase(dir);
      continue;
    }
    if (!is_as_here(dir + manifest_name, there)) {
      replaced.insert(dir);
    }
    // Some may have been passed over while it was damaged.
    std::ranges::for_each(own, [this](const auto& name) { sent_[name] = {}; });
  }
  // An earlier attempt may have put other files under its name.
  remove_saved(replaced);
  // The top goes first, in case it is what keeps the rest private. So do the manifests, or half a
  // checkpoint would pass for a directory that the trial has made.
  FileNames first = {top_name};
  FileNames rest;
  for (const auto& [dir, names] : saved) {
    first.push_back(dir + manifest_name);
    rest.insert(rest.end(), names.begin(), names.end());
  }
  send_changed(first);
  send_changed(rest);
}

/// Deletes the files that the remote manifests of `dirs` list, unless they still exist locally.
void Uploader::remove_saved(const std::set<std::string>& dirs) {
  FileNames manifests;
  for (const std::string& dir : dirs) {
    if (sent_.contains(dir + manifest_name)) {
      manifests.push_back(dir + manifest_name);
    }
  }
  if (manifests.empty()) {
    return;
  }
  const PrivateDir theirs(dir_ / aside_prefix);
  remote_->get(manifests, theirs.path());
  FileNames files;
  // So that the next driver finds what a kill has left.
  FileNames last;
  for (const std::string& dir : dirs) {
    std::set<std::string> own = own_files_of(theirs.path(), dir);
    // A round that was cut short may have made the directory, and put nothing in it.
    if (sent_.contains(dir + manifest_name) && !facts_of(theirs.path() / dir / manifest_name)) {
      own.insert(dir + manifest_name);
      sent_.try_emplace(dir);
    }
    FileNames names;
    add_sent_below(dir, names);
    std::set<std::string> staying;
    // What is in a directory comes before it.
    std::ranges::reverse(names);
    for (const std::string& name : names) {
      const bool is_dir = name.ends_with('/');
      if (std::error_code absent; fs::exists(dir_ / name, absent) ||
                                  (is_dir ? staying.contains(name) : !own.contains(name))) {
        std::ranges::move(directories_of(name), std::inserter(staying, staying.end()));
      } else {
        (is_dir || name == dir + manifest_name ? last : files).push_back(name);
      }
    }
  }
  remove_remotely(files);
  remove_remotely(last);
}

/// Files that this run sent while a trial wrote them, and that have since become part of its
/// checkpoints. Only their names tell, so it takes a new checkpoint that has the same.
FileNames Uploader::moved_into(const std::map<std::string, FileNames>& saved) const {
  const auto trial_and_file = [](const std::string& name) {
    return name.substr(0, name.find('/') + 1) + fs::path(name).filename().string();
  };
  std::set<std::string> in_checkpoints;
  for (const auto& [dir, names] : saved) {
    std::ranges::transform(names, std::inserter(in_checkpoints, in_checkpoints.end()),
                           trial_and_file);
  }
  FileNames moved;
  for (const auto& [name, time] : ours_until_) {
    if (!name.ends_with('/') && in_checkpoints.contains(trial_and_file(name)) &&
        !version_here(name)) {
      moved.push_back(name);
    }
  }
  return moved;
}

void Uploader::remove_moved(FileNames files) {
  const FileStamps there = remote_->stamps_of(files);
  std::erase_if(files, [&](const std::string& name) {
    return there.contains(name) && is_foreign(name, there.at(name));
  });
  remove_remotely(files);
  std::set<std::string, std::greater<>> inner_first;
  for (const std::string& name : files) {
    ours_until_.erase(name);
    std::ranges::move(directories_of(name), std::inserter(inner_first, inner_first.end()));
  }
  for (const std::string& dir : inner_first) {
    FileNames left;
    add_sent_below(dir, left);
    if (left == FileNames{dir} && !version_here(dir)) {
      remove_remotely(left);
    }
  }
}

/// Whether its time says that it may not have come from here.
bool Uploader::is_foreign(const std::string& name, const FileStamp& there) {
  if (const auto sent = ours_until_.find(name); sent != ours_until_.end()) {
    return there.nanoseconds > sent->second;
  }
  const std::optional<Version> here = version_here(name);
  return !claimed_nanoseconds_ || !here ||
         there.nanoseconds > std::min(*claimed_nanoseconds_, here->nanoseconds);
}

/// Copies here what sending `names` would lose, and returns the copies. Of two versions of a file
/// the later keeps the name there, so this drops some of `names`.
FileNames Uploader::keep_foreign_files(FileNames& names) {
  // Each file there, and the name that would replace it.
  std::map<std::string, std::string> at_risk;
  for (const std::string& name : names) {
    const std::string stem = name.ends_with('/') ? name.substr(0, name.size() - 1) : name;
    for (const std::string& other : in_the_way_of(name)) {
      at_risk[other] = stem;
    }
    if (stem == name && !is_view_of_store(name) && !is_bookkeeping(name)) {
      at_risk[name] = name;
    }
  }
  FileNames foreign;
  for (const auto& [name, stem] : at_risk) {
    foreign.push_back(name);
  }
  const FileStamps there = remote_->stamps_of(foreign);
  std::erase_if(foreign, [&](const std::string& name) {
    return !there.contains(name) || is_as_here(name, there) || !is_foreign(name, there.at(name));
  });
  FileNames copies;
  if (foreign.empty()) {
    return copies;
  }
  const PrivateDir theirs(dir_ / aside_prefix);
  remote_->get(foreign, theirs.path());
  std::set<std::string> later_there;
  for (const std::string& name : foreign) {
    const std::optional<Version> here = version_here(name);
    if (here && S_ISREG(here->mode) && there.at(name).nanoseconds > here->nanoseconds &&
        !is_contested_) {
      later_there.insert(name);
    }
    if (const auto copy = copy_beside(theirs.path(), dir_, name, at_risk[name])) {
      copies.push_back(*copy);
      warn("foreign " + *copy,
           fmt::format("{}/{} differs from the local one, and was not sent from here; it {}{} in "
                       "both places",
                       place_, name,
                       later_there.contains(name) ? "stays, and is copied to " : "is kept as ",
                       *copy));
    }
  }
  std::ranges::for_each(later_there, [this](const auto& name) { pass_over(name); });
  std::erase_if(names, [&](const std::string& name) { return later_there.contains(name); });
  return copies;
}

/// `checks_all` finds edits there that the next driver would take for part of this upload.
void Uploader::send_others(FileNames names, bool checks_all) {
  std::erase_if(names, [&](const std::string& name) { return !checks_all && !has_changed(name); });
  send_changed(keep_foreign_files(names));
  // Afterwards, since a file may grow until it is read. Some arrive even if others fail.
  const auto note_times = [&] {
    for (const std::string& name : names) {
      if (const std::optional<Version> here = version_here(name)) {
        ours_until_[name] = here->nanoseconds;
      }
    }
  };
  try {
    send_changed(names);
  } catch (const StorageError&) {
    note_times();
    throw;
  }
  note_times();
}

}  // namespace rung::detail
