#include "os/files/bounded_read.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <system_error>

#include "rung/error.hpp"

namespace rung::detail {

std::string read_up_to(const std::filesystem::path& file, std::size_t most) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::error_code has_no_size;
  if (const std::uintmax_t size = file_size(file, has_no_size); stream && !has_no_size) {
    bytes.reserve(std::min<std::uintmax_t>(size, most));
  }
  std::array<char, 16384> block{};
  // A pipe or a device has no size to ask for.
  while (stream && bytes.size() <= most) {
    stream.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream && !stream.eof()) {
    throw InputError("cannot be read: " + std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace rung::detail
