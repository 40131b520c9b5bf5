#pragma once

#include <cstdint>
#include <string_view>

namespace rung::detail {

/// The Castagnoli checksum. It carries on from `so_far`, the checksum of what came before.
///
/// Every checkpoint is summed whole. This takes eight bytes at a time, and is over four times as
/// fast as Boost.CRC, which takes one.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

}  // namespace rung::detail
