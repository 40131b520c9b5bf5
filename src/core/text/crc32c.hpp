#pragma once

#include <cstdint>
#include <string_view>

namespace rung::detail {

/// The Castagnoli checksum, eight bytes at a time where Boost.CRC takes one. It carries on from
/// `so_far`, the checksum of what came before.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

}  // namespace rung::detail
