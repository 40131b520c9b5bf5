#pragma once

// Converts everything but tensors to and from `Value` and JSON, for checkpoints and for messages to
// simulators. The functions that read throw `InputError`.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rung/random.hpp"
#include "rung/rl/environment.hpp"
#include "rung/value.hpp"

namespace rung::rl::detail {

std::string metadata_to_json(const Value& metadata);
Value metadata_from_json(std::string_view text);

const Value& required_field(const Value& metadata, std::string_view path);

template <class T>
T required_field(const Value& metadata, std::string_view path) {
  return required_field(metadata, path).as<T>(path);
}

Value serialize(const Random& random);
Random random_from(const Value& saved);

Value serialize(std::span<const std::uint8_t> bytes);
std::vector<std::uint8_t> bytes_from(const Value& saved);

Value serialize(const ImageShape& shape);
ImageShape shape_from(const Value& sides);

/// Leaves out the notices.
Value serialize(const EnvironmentSpec& spaces);
EnvironmentSpec spaces_from(const Value& metadata);

}  // namespace rung::rl::detail
