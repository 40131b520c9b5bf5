#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rl/base/metadata.hpp"

namespace rung::rl::detail {

struct Tensor {
  std::vector<std::int64_t> shape = {};
  /// At least one of these two is empty.
  std::vector<float> numbers = {};
  std::vector<std::uint8_t> bytes = {};
};

/// A safetensors file: tensors of float32 or bytes, and JSON under the metadata key `rung`.
struct Snapshot {
  Value metadata = Value::map();
  std::map<std::string, Tensor> tensors = {};

  /// Adds a tensor of one dimension.
  void put(const std::string& name, std::span<const float> numbers);
  // These two throw `InputError` if it is missing, or of another size.
  const std::vector<float>& numbers(const std::string& name) const;
  const std::vector<float>& numbers(const std::string& name, std::size_t size) const;

  /// Throws `StorageError`.
  void write(const std::filesystem::path& file) const;
  /// Throws `InputError` for a file that is damaged, foreign or of a later format.
  static Snapshot read(const std::filesystem::path& file);
};

}  // namespace rung::rl::detail
