#pragma once

// What is not a tensor, as it is saved and as it is sent to simulators. Reading throws
// `InputError`.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rung/random.hpp"
#include "rung/rl/environment.hpp"
#include "rung/value.hpp"

namespace rung::rl::detail {

std::string notes_as_json(const Value& notes);
Value notes_from_json(std::string_view text);

const Value& note(const Value& notes, std::string_view path);

template <class T>
T note(const Value& notes, std::string_view path) {
  return note(notes, path).as<T>(path);
}

Value note_of(const Random& random);
Random random_from(const Value& note);

Value note_of(std::span<const std::uint8_t> bytes);
std::vector<std::uint8_t> bytes_from(const Value& note);

Value note_of(const ImageShape& shape);
ImageShape shape_from(const Value& sides);

/// Without its notices.
Value note_of(const EnvironmentSpec& spaces);
EnvironmentSpec spaces_from(const Value& notes);

}  // namespace rung::rl::detail
