#pragma once

// The operators, functions and random draws of `eval`, with Python's rules.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/distribution.hpp"
#include "rung/value.hpp"

namespace rung::spec {

struct Signature {
  /// As it is written in Python.
  std::string_view spelling;
  /// For `apply_function` or `draw_from`.
  std::string_view name;
  std::size_t fewest_arguments = 1;
  std::size_t most_arguments = 1;
  bool is_draw = false;
  /// The keywords of the first two arguments, where they have any.
  std::string_view first_keyword = {};
  std::string_view second_keyword = {};
};

/// Throws `InputError`, naming the nearest function, for an unknown one.
const Signature& signature_of(std::string_view spelling);

/// A number other than 0 is true. Throws `InputError` for text, which is more likely a slip.
bool truth_of(const Value& value);

/// Also takes the operators, by their symbols, with `[]` for indexing. Throws `InputError`.
Value apply_function(std::string_view name, const Value::List& arguments);

/// What a random draw picks from: a distribution, or else equally likely options.
struct Draw {
  std::optional<Distribution> distribution = {};
  Value::List options = {};
};

Draw draw_from(std::string_view name, const Value::List& arguments);

}  // namespace rung::spec
