#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

/// The bytes of an image file.
struct EncodedImage {
  /// `png` or `gif`.
  std::string_view format = {};
  std::string bytes = {};
  int height = 0;
  int width = 0;
};

/// Nothing unless it starts as the data URL of a PNG or a GIF. Throws `InputError` if the rest is
/// not one.
std::optional<EncodedImage> decode_data_url(const Value& value, std::string_view name);

}  // namespace rung::detail
