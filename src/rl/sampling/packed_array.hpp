#pragma once

// RLlib's compressed columns: a NumPy array, pickled, in an LZ4 frame, in base64.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rung::rl::detail {

std::string pack_array(std::span<const std::uint8_t> bytes, std::span<const std::size_t> shape);

/// The numbers, row by row. The pickle is only read, never run. Throws `InputError`.
std::vector<float> unpack_array(std::string_view packed);

}  // namespace rung::rl::detail
