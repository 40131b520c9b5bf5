#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

struct JsonStyle {
  /// Spaces for each level; 0 puts everything on one line.
  int indent = 0;
  /// Write `"NaN"`, which is strict JSON, in place of the bare `NaN` that Python reads and writes.
  bool quote_non_finite = false;
  /// For paths: write a byte that is not UTF-8 as Python does, from `\udc80` to `\udcff`.
  bool escape_stray_bytes = false;
};

// nlohmann's writer turns NaN into null and throws on invalid UTF-8, so these are rung's own.
void append_json(std::string& out, const Value& value, JsonStyle style = {});
void append_json_text(std::string& out, std::string_view text);

void append_integer(std::string& out, std::int64_t number);
/// The shortest digits that read back as the same real, never looking like an integer.
void append_real(std::string& out, double number);

}  // namespace rung::detail
