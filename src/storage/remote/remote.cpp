#include "storage/remote/remote.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "core/text/strings.hpp"
#include "os/files/folders.hpp"
#include "rung/detail/upload.hpp"
#include "rung/error.hpp"
#include "storage/checkpoints/checkpoint_files.hpp"
#include "storage/remote/catalogued.hpp"
#include "storage/sqlite/store_reader.hpp"

namespace rung::detail {

void Remote::Limits::check() const {
  if (stop.stop_requested()) {
    throw StorageError("the transfer was stopped");
  }
  if (confirm) {
    confirm();
  }
}

std::optional<std::filesystem::path> local_path_of(std::string_view place) {
  constexpr std::string_view file_scheme = "file://";
  if (place.starts_with(file_scheme)) {
    return place.substr(file_scheme.size());
  }
  return is_uri(place) ? std::nullopt : std::optional<std::filesystem::path>(place);
}

std::string checkpoint_of(const std::string& name) {
  const std::size_t from = name.find('/') + 1;
  const std::size_t to = name.find('/', from);
  return from > 0 && to != std::string::npos && is_checkpoint_name(name.substr(from, to - from))
             ? name.substr(0, to + 1)
             : "";
}

FileNames directories_of(const std::string& name) {
  FileNames dirs;
  for (std::size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
    dirs.push_back(name.substr(0, end + 1));
  }
  return dirs;
}

bool is_bookkeeping(const std::string& name) {
  return name.starts_with(store_file_name) || name.starts_with(staging_prefix) ||
         name == "rung.lock" || name == ".rung_driver" || name == catalogue_name;
}

std::unique_ptr<Remote> open_remote(const std::string& place) {
  std::unique_ptr<Remote> remote = open_bare_remote(place);
  return local_path_of(place) ? std::move(remote) : with_catalogue(std::move(remote));
}

std::unique_ptr<Remote> open_bare_remote(const std::string& place) {
  if (const std::optional<std::filesystem::path> path = local_path_of(place)) {
    if (path->empty()) {
      throw InputError(in_quotes(place) + " names no directory");
    }
    if (place.starts_with("s3:") || place.starts_with("gs:")) {
      throw InputError(fmt::format(
          "a bucket is written {}//BUCKET/PATH; for a directory of that name, put ./ in front",
          place.substr(0, 3)));
    }
    return open_folder(settled_path(*path));
  }
  const std::string scheme = place.substr(0, place.find("://"));
  const std::string path = place.substr(scheme.size() + 3);
  if (scheme != "s3" && scheme != "gs") {
    throw InputError(fmt::format(
        "rung cannot reach {}:// URIs; give a path, or file://, s3:// or gs://", scheme));
  }
  // The URI is not repeated, since it may hold a key.
  const std::string bucket = path.substr(0, path.find('/'));
  if (bucket.empty() || bucket.find_first_of("@:") != std::string::npos ||
      path.find('?') != std::string::npos) {
    throw InputError(fmt::format(
        "such a URI must be {}://BUCKET/PATH; endpoints and keys go into rclone's configuration",
        scheme));
  }
  return open_bucket(scheme, path);
}

bool is_uri(std::string_view place) {
  const std::size_t end = place.find("://");
  return end != std::string_view::npos && end > 0 &&
         std::ranges::all_of(place.substr(0, end),
                             [](unsigned char c) { return std::isalnum(c) != 0; });
}

void check_upload_dir(const std::string& dir) { open_remote(dir); }

void upload(const std::filesystem::path& file, const std::string& dir,
            const std::stop_token& stop) {
  if (std::error_code absent; !std::filesystem::is_regular_file(file, absent)) {
    throw InputError(fmt::format("there is no file {} to upload", in_quotes(file.string())));
  }
  const std::unique_ptr<Remote> remote = open_bare_remote(dir);
  remote->limits.stop = stop;
  remote->put(std::filesystem::absolute(file).parent_path(), {file.filename().string()});
}

}  // namespace rung::detail
