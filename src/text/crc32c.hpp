#pragma once

#include <cstdint>
#include <string_view>

namespace rung::detail {

/// The Castagnoli checksum, eight bytes at a time where Boost.CRC takes one.
std::uint32_t crc32c(std::string_view bytes);

}  // namespace rung::detail
