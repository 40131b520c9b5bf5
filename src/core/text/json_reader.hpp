#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

/// What is accepted beyond strict JSON.
enum class JsonDialect {
  /// For files: Python's `NaN`, `Infinity` and `-Infinity`, comments, and trailing commas.
  HandWritten,
  /// For a program's output: those numbers and printf's `nan` and `inf`, in any case and with any
  /// sign.
  Printed,
};

/// Receives a document's parts in order. Each `token` is the part as it was written, and points
/// into the text that is being read. Any member may throw.
class JsonHandler {
 public:
  virtual ~JsonHandler() = default;

  /// An integer that does not fit 64 signed bits comes as a real.
  virtual void on_scalar(Value value, std::string_view token) = 0;
  virtual void on_key(std::string key, std::string_view token) = 0;
  /// The start of a list or a map.
  virtual void on_open(Value::Kind kind, std::string_view token) = 0;
  virtual void on_close() = 0;
};

struct JsonSyntaxError {
  std::size_t offset = 0;
  std::string reason;
};

/// Reads JSON that may have bare NaNs and infinities, which nlohmann's parser refuses. Hand-written
/// text with nothing but comments has no parts, and is no error.
std::optional<JsonSyntaxError> read_json(std::string_view text, JsonDialect dialect,
                                         JsonHandler& handler);

/// For a caller that needs nlohmann's tree: the text with a `null` for each NaN or infinity.
std::string with_nulls_for_non_finite(std::string_view text);

}  // namespace rung::detail
