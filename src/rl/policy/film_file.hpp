#pragma once

#include <filesystem>
#include <string>

namespace rung::rl::detail {

/// A GIF that appears once it is whole.
class FilmFile {
 public:
  /// Throws `InputError` for a bad path, which then costs no episode.
  explicit FilmFile(std::filesystem::path file);
  FilmFile(const FilmFile&) = delete;
  FilmFile& operator=(const FilmFile&) = delete;
  ~FilmFile();

  /// Throws `InputError` if that would replace anything but an empty file or a GIF of rung's.
  void write(const std::string& gif);

 private:
  std::string complaint(const std::string& cause) const;

  std::filesystem::path file_;
  std::filesystem::path partial_;
};

}  // namespace rung::rl::detail
