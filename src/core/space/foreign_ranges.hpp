#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

/// A range as another tuner writes it, which rung would take for a constant.
struct ForeignRange {
  std::string_view tool;
  /// The same range as rung writes it. Null if it has none, or if the range makes no sense.
  Value form = {};
  /// What `respelling_loss` says of it.
  std::string loss = {};
};

/// Nothing for a value that is not a range of NNI, Weights & Biases or Hydra.
std::optional<ForeignRange> foreign_range(const Value& value);

/// What rung's spelling loses of the ranges in a value, as in "drops the weights". Empty if
/// nothing.
std::string respelling_loss(const Value& value);

/// A quick test: a map that has no such key cannot be another tuner's range.
bool is_foreign_range_key(std::string_view key);

/// A form in YAML's flow style: `{uniform: [0, 1]}`.
std::string flow_spelling(const Value& form);

/// Says whose range it is and what to write instead.
std::string describe_foreign_range(const ForeignRange& range);

}  // namespace rung::detail
