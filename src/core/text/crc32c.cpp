#include "core/text/crc32c.hpp"

#include <array>
#include <boost/endian/conversion.hpp>
#include <cstddef>
#include <cstring>

namespace rung::detail {
namespace {

constexpr std::uint32_t polynomial = 0x82F63B78;

/// `tables[n][byte]` is the remainder of that byte followed by `n` zero bytes.
constexpr auto tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> made{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : made) {
      for (int bit = 0; bit < 8; ++bit) {
        remainder = (remainder >> 1U) ^ ((remainder & 1U) * polynomial);
      }
      table[byte] = remainder;
    }
  }
  return made;
}();

}  // namespace

std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far) {
  std::uint32_t crc = ~so_far;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof(word));
    word = boost::endian::little_to_native(word) ^ crc;
    const auto part = [word](std::size_t i) { return tables[7 - i][(word >> (8 * i)) & 0xFFU]; };
    crc = part(0) ^ part(1) ^ part(2) ^ part(3) ^ part(4) ^ part(5) ^ part(6) ^ part(7);
  }
  for (const char byte : bytes) {
    crc = (crc >> 8U) ^ tables[0][(crc ^ static_cast<unsigned char>(byte)) & 0xFFU];
  }
  return ~crc;
}

}  // namespace rung::detail
