#pragma once

#include <filesystem>
#include <mutex>
#include <string>

namespace rung::detail {

/// Where an experiment's trial directories are. Any thread may use it.
class Folders {
 public:
  /// An empty `dir` stands for a temporary one, made on first use and removed with this object.
  explicit Folders(std::filesystem::path dir) : dir_(std::move(dir)) {}
  Folders(const Folders&) = delete;
  Folders& operator=(const Folders&) = delete;
  ~Folders();

  /// Empty if it is temporary.
  const std::filesystem::path& dir() const { return dir_; }
  std::filesystem::path root();
  std::filesystem::path make_trial_dir(const std::string& dir_name);

 private:
  const std::filesystem::path dir_;
  std::mutex mutex_;
  std::filesystem::path temporary_;
};

/// The path as it stays true after a change of working directory, and without symbolic links.
std::filesystem::path settled_path(const std::filesystem::path& path);

}  // namespace rung::detail
