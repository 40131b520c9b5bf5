#include "storage/checkpoints/manifest.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/text/crc32c.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"
#include "os/files/files.hpp"

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

constexpr int manifest_version = 2;

struct Manifest {
  struct Item {
    std::string name;
    std::uintmax_t bytes = 0;
    /// Format 1 has none.
    std::optional<std::uint32_t> checksum;
  };

  Totals totals;
  std::vector<Item> files;
};

Manifest parse_manifest(const nlohmann::json& json) {
  const auto counted = [&](const char* key) {
    const auto& total = json.at(key);
    return total.is_null() ? std::nullopt : std::optional(total.get<std::int64_t>());
  };
  Manifest manifest{.totals = {.iteration = json.at("training_iteration").get<std::int64_t>(),
                               .seconds = json.at("time_total_s").get<double>(),
                               .timesteps = counted("timesteps_total"),
                               .episodes = counted("episodes_total")},
                    .files = {}};
  const bool has_checksums = json.at("format").get<int>() > 1;
  for (const auto& entry : json.at("files")) {
    Manifest::Item& item = manifest.files.emplace_back();
    item.name = entry.contains("name_hex")
                    ? boost::algorithm::unhex(entry.at("name_hex").get<std::string>())
                    : entry.at("name").get<std::string>();
    item.bytes = entry.at("bytes").get<std::uintmax_t>();
    if (has_checksums) {
      item.checksum = entry.at("crc32c").get<std::uint32_t>();
    }
  }
  return manifest;
}

Manifest read_manifest(const fs::path& dir) {
  std::error_code cause;
  if (!fs::exists(dir / manifest_name, cause) && !cause) {
    throw InputError(fs::exists(dir, cause) ? "its manifest is missing" : "it is missing");
  }
  const File file(dir / manifest_name, O_RDONLY);
  try {
    const auto json = nlohmann::json::parse(file.read_at(0, static_cast<std::size_t>(file.size())));
    if (json.at("format").get<int>() > manifest_version) {
      throw StorageError(
          fmt::format("{} was written by a newer version of rung; upgrade rung", dir.string()));
    }
    return parse_manifest(json);
  } catch (const nlohmann::json::exception&) {
    throw InputError("its manifest cannot be read");
  } catch (const boost::algorithm::hex_decode_error&) {
    throw InputError("its manifest has a garbled name");
  }
}

}  // namespace

std::uint32_t checksum_of_file(const fs::path& path, std::uintmax_t bytes) {
  constexpr std::uintmax_t block = std::uintmax_t{1} << 18U;
  const File file(path, O_RDONLY);
  std::uint32_t sum = 0;
  for (std::uintmax_t done = 0; done < bytes; done += block) {
    sum = crc32c(file.read_at(static_cast<std::int64_t>(done), std::min(block, bytes - done)), sum);
  }
  return sum;
}

void write_manifest(const fs::path& dir, std::span<const TreeEntry> entries, const Totals& totals,
                    const Config& config) {
  Value::List files;
  for (const TreeEntry& entry : entries) {
    const std::string& name = entry.name.native();
    if (entry.is_directory || name == manifest_name) {
      continue;
    }
    Value& file = files.emplace_back(Value{{"name", valid_utf8(name)},
                                           {"bytes", entry.bytes},
                                           {"crc32c", checksum_of_file(dir / name, entry.bytes)}});
    if (valid_utf8(name) != name) {
      file.set("name_hex", boost::algorithm::hex(name));
    }
  }
  const auto counted = [](std::optional<std::int64_t> total) {
    return total ? Value(*total) : Value();
  };
  const Value manifest{{"format", manifest_version},
                       {"training_iteration", totals.iteration},
                       {"time_total_s", totals.seconds},
                       {"timesteps_total", counted(totals.timesteps)},
                       {"episodes_total", counted(totals.episodes)},
                       {"config", ConfigAccess::peek(config)},
                       {"files", Value::list(std::move(files))}};
  std::string text;
  append_json(text, manifest, {.indent = 2, .quote_non_finite = true});
  // A saver that copied another checkpoint may have brought along a read-only manifest.
  remove_tree(dir / manifest_name);
  File(dir / manifest_name, O_WRONLY | O_CREAT | O_TRUNC).write(text + '\n');
}

Totals verify_against_manifest(const fs::path& dir) {
  const Manifest manifest = read_manifest(dir);
  for (const Manifest::Item& file : manifest.files) {
    const std::string shown = in_quotes(valid_utf8(file.name));
    std::error_code cause;
    if (fs::file_size(dir / file.name, cause) != file.bytes || cause) {
      throw InputError(shown + (cause ? " is missing" : " has changed in size"));
    }
    if (file.checksum && checksum_of_file(dir / file.name, file.bytes) != file.checksum) {
      throw InputError(shown + " does not match its checksum");
    }
  }
  return manifest.totals;
}

std::set<fs::path> files_in_manifest(const fs::path& dir) {
  std::set<fs::path> names;
  for (const Manifest::Item& file : read_manifest(dir).files) {
    names.emplace(file.name);
  }
  return names;
}

}  // namespace rung::detail
