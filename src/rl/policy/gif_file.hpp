#pragma once

#include <filesystem>
#include <string>

namespace rung::rl::detail {

/// A GIF that appears once it is whole.
class GifFile {
 public:
  /// Throws `InputError` for a bad path, so that this shows before any episode is played.
  explicit GifFile(std::filesystem::path file);
  GifFile(const GifFile&) = delete;
  GifFile& operator=(const GifFile&) = delete;
  ~GifFile();

  /// Throws `InputError` if that would replace anything but an empty file or a GIF of rung's.
  void write(const std::string& gif);

 private:
  std::string complaint(const std::string& cause) const;

  std::filesystem::path file_;
  std::filesystem::path partial_;
};

}  // namespace rung::rl::detail
