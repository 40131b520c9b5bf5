#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace rung::test {

/// Empty if the file cannot be read.
inline std::string text_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace rung::test
