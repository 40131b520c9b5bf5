#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rung/random.hpp"
#include "rung/value.hpp"

namespace rung::rl::detail {

struct Tensor {
  std::vector<std::int64_t> shape = {};
  std::vector<float> numbers = {};
};

/// A safetensors file: float32 tensors, and notes as JSON in the metadata's `rung`.
struct Snapshot {
  Value notes = Value::map();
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

/// Throws `InputError` if it is missing.
const Value& note(const Value& notes, std::string_view path);

template <class T>
T note(const Value& notes, std::string_view path) {
  return note(notes, path).as<T>(path);
}

Value note_of(const Random& random);
Random random_from(const Value& note);

}  // namespace rung::rl::detail
