#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace fashion {

/// An array of bytes from an IDX file, the format of MNIST and its relatives.
struct IdxArray {
  std::vector<std::size_t> shape;
  std::vector<std::uint8_t> bytes;
};

/// Reads a gzipped or plain file that must have `rank` dimensions. Throws `rung::InputError`,
/// naming the file and what is wrong with it.
IdxArray read_idx(const std::filesystem::path& path, int rank);

}  // namespace fashion
