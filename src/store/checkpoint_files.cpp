#include "store/checkpoint_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "api/config_access.hpp"
#include "store/files.hpp"
#include "store/store_reader.hpp"
#include "text/json_text.hpp"
#include "text/strings.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view checkpoint_prefix = "checkpoint_";
constexpr int manifest_version = 1;

fs::path staging_path(const fs::path& target) {
  return target.parent_path() / (std::string(staging_prefix) + target.filename().string());
}

/// A directory that is removed again unless it is moved into place.
class Staging {
 public:
  Staging(const fs::path& target, int attempt)
      : dir_(staging_path(target) += '.' + std::to_string(attempt)) {
    remove_tree(dir_);
    make_directories(dir_);
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(dir_, ignored);
  }

  const fs::path& dir() const { return dir_; }

 private:
  fs::path dir_;
};

/// Savers seldom say why they failed, and streams fail without a word. What they leave in `errno`
/// tells of a failing or full disk even if there is room again by now; a write of our own tells of
/// one that they met on another thread.
void run_saver(const Saver& save, const fs::path& dir) {
  const auto throw_if_the_disk_failed = [&] {
    if (const std::error_code cause(errno, std::generic_category());
        means_full_disk(cause) || cause.value() == EIO) {
      throw storage_error("write", dir, cause);
    }
  };
  try {
    errno = 0;
    save(dir);
  } catch (...) {
    throw_if_the_disk_failed();
    constexpr std::size_t probe_bytes = std::size_t{64} << 10U;
    make_directories(dir);
    File(dir / manifest_name, O_WRONLY | O_CREAT | O_TRUNC).write(std::string(probe_bytes, ' '));
    throw;
  }
  throw_if_the_disk_failed();
}

Value list_and_sync(const fs::path& dir, bool is_durable) {
  Value::List files;
  std::error_code cause;
  for (fs::recursive_directory_iterator entry(dir, cause), end; !cause && entry != end;
       entry.increment(cause)) {
    const fs::file_type type = entry->symlink_status().type();
    if (is_durable && (type == fs::file_type::regular || type == fs::file_type::directory)) {
      sync_path(entry->path());
    }
    const std::string name = entry->path().lexically_relative(dir).string();
    // JSON cannot name a file whose name is not UTF-8.
    if (type == fs::file_type::regular && name != manifest_name && valid_utf8(name) == name) {
      files.push_back({{"name", name}, {"bytes", entry->file_size()}});
    }
  }
  if (cause) {
    throw storage_error("list", dir, cause);
  }
  return Value::list(std::move(files));
}

void write_manifest(const fs::path& dir, const CheckpointLabel& label) {
  const auto counted = [](std::optional<std::int64_t> total) {
    return total ? Value(*total) : Value();
  };
  const Value manifest{{"format", manifest_version},
                       {"training_iteration", label.totals.iteration},
                       {"time_total_s", label.totals.seconds},
                       {"timesteps_total", counted(label.totals.timesteps)},
                       {"episodes_total", counted(label.totals.episodes)},
                       {"config", ConfigAccess::peek(label.config)},
                       {"files", list_and_sync(dir, label.is_durable)}};
  std::string text;
  append_json(text, manifest, {.indent = 2, .quote_non_finite = true});
  const File file(dir / manifest_name, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(text + '\n');
  if (label.is_durable) {
    file.sync();
  }
}

/// Throws `InputError` for damage, and `StorageError` if it cannot tell.
Totals verify(const fs::path& dir) {
  std::error_code cause;
  if (!fs::exists(dir / manifest_name, cause) && !cause) {
    throw InputError(fs::exists(dir, cause) ? "its manifest is missing" : "it is missing");
  }
  const File file(dir / manifest_name, O_RDONLY);
  try {
    const auto manifest =
        nlohmann::json::parse(file.read_at(0, static_cast<std::size_t>(file.size())));
    if (manifest.at("format").get<int>() > manifest_version) {
      throw StorageError(dir.string() + " was written by a newer version of rung; upgrade rung");
    }
    for (const auto& entry : manifest.at("files")) {
      const auto name = entry.at("name").get<std::string>();
      const std::uintmax_t bytes = fs::file_size(dir / name, cause);
      if (cause || bytes != entry.at("bytes").get<std::uintmax_t>()) {
        throw InputError(in_quotes(name) + (cause ? " is missing" : " has changed in size"));
      }
    }
    const auto counted = [&](const char* key) {
      const auto& total = manifest.at(key);
      return total.is_null() ? std::nullopt : std::optional(total.get<std::int64_t>());
    };
    return {.iteration = manifest.at("training_iteration").get<std::int64_t>(),
            .seconds = manifest.at("time_total_s").get<double>(),
            .timesteps = counted("timesteps_total"),
            .episodes = counted("episodes_total")};
  } catch (const nlohmann::json::exception&) {
    throw InputError("its manifest cannot be read");
  }
}

}  // namespace

bool is_checkpoint_name(std::string_view name) {
  return name.starts_with(checkpoint_prefix) && name.size() >= checkpoint_prefix.size() + 6 &&
         name.find_first_not_of("0123456789", checkpoint_prefix.size()) == std::string_view::npos;
}

void write_checkpoint(const fs::path& dir, const Saver& save, const CheckpointLabel& label) {
  const Staging staging(dir, label.attempt);
  run_saver(save, staging.dir());
  // On a full disk this fails too, and so exposes files that were silently cut short.
  write_manifest(staging.dir(), label);
  if (label.is_durable) {
    sync_path(staging.dir());
  }
  delete_checkpoint(dir);
  rename_path(staging.dir(), dir);
  if (label.is_durable) {
    sync_path(dir.parent_path());
    sync_path(dir.parent_path().parent_path());
  }
}

std::optional<std::string> find_checkpoint_damage(const fs::path& dir) {
  try {
    verify(dir);
    return std::nullopt;
  } catch (const InputError& damage) {
    return damage.what();
  }
}

Totals read_checkpoint_totals(const fs::path& dir) {
  const std::string setting = "checkpoints.restore is " + in_quotes(dir.string());
  std::error_code cause;
  if (!fs::is_directory(dir, cause)) {
    throw InputError(setting + ", which is not a directory");
  }
  if (fs::exists(dir / store_file_name, cause)) {
    throw InputError(setting + ", which is a whole experiment; `rung best` names its checkpoint");
  }
  try {
    return fs::exists(dir / manifest_name, cause) ? verify(dir) : Totals();
  } catch (const InputError& damage) {
    throw InputError(setting + ", which is damaged: " + damage.what());
  }
}

void sweep_checkpoints(const fs::path& trial_dir, const TrialInfo& trial, const fs::path& spared) {
  std::vector<fs::path> strays;
  std::vector<fs::path> half_done;
  std::error_code cause;
  for (fs::directory_iterator entry(trial_dir, cause), end; !cause && entry != end;
       entry.increment(cause)) {
    const fs::path& path = entry->path();
    const std::string name = path.filename().string();
    // The manifest tells rung's checkpoints from a directory that the trial made itself.
    std::error_code absent;
    const bool is_stray = is_checkpoint_name(name) && path != spared &&
                          std::ranges::find(trial.checkpoints, path, &CheckpointInfo::path) ==
                              trial.checkpoints.end() &&
                          fs::exists(path / manifest_name, absent);
    if (is_stray) {
      strays.push_back(path);
    } else if (name.starts_with(staging_prefix)) {
      half_done.push_back(path);
    }
  }
  for (fs::directory_iterator entry(trial_dir / "export", cause), end; !cause && entry != end;
       entry.increment(cause)) {
    if (entry->path().filename().native().starts_with(staging_prefix)) {
      half_done.push_back(entry->path());
    }
  }
  std::ranges::for_each(half_done, remove_tree);
  std::ranges::for_each(strays, delete_checkpoint);
}

void delete_checkpoint(const fs::path& dir) {
  // Renamed first, so that a kill leaves nothing that looks like a checkpoint.
  std::error_code cause;
  fs::rename(dir, staging_path(dir), cause);
  remove_tree(cause ? dir : staging_path(dir));
}

}  // namespace rung::detail
