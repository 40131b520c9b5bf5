#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace rung::detail {

/// Relative paths of files and symbolic links.
using FileNames = std::vector<std::string>;

/// A directory elsewhere. Each file appears there whole or not at all. Failures are `StorageError`s
/// that hold no credential.
class Remote {
 public:
  Remote() = default;
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  virtual ~Remote() = default;

  /// Empty if the directory does not exist.
  virtual FileNames list() = 0;
  /// It passes over files that are the same there, or that no longer exist here.
  virtual void put(const std::filesystem::path& from, const FileNames& names) = 0;
  virtual void get(const FileNames& names, const std::filesystem::path& to) = 0;
  virtual void remove(const FileNames& names) = 0;

  /// For the calls that follow.
  struct Limits {
    std::stop_token stop = {};
    std::optional<double> seconds = {};
  };
  Limits limits;
};

/// Throws `InputError` as `check_upload_dir` does.
std::unique_ptr<Remote> open_remote(const std::string& place);
std::unique_ptr<Remote> open_folder(std::filesystem::path dir);
/// `scheme` is `s3` or `gs`, and `path` starts with the bucket.
std::unique_ptr<Remote> open_bucket(const std::string& scheme, const std::string& path);

/// The path of a place on this machine, or nothing for a bucket.
std::optional<std::filesystem::path> local_path_of(std::string_view place);

/// `TRIAL/checkpoint_000005/` for a file in there, and otherwise empty.
std::string checkpoint_of(const std::string& name);

/// Leaves out what rung has not finished writing.
FileNames files_in(const std::filesystem::path& dir);

}  // namespace rung::detail
