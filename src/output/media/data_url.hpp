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

Value image_url(bool is_png, std::string_view bytes);
/// Whether it starts as the data URL of a PNG or a GIF.
bool is_image_url(const Value& value);

/// Nothing unless `is_image_url`, or it is a list of PNGs, which become a GIF. Throws `InputError`
/// if the rest is not an image.
std::optional<EncodedImage> decode_data_url(const Value& value, std::string_view name);

}  // namespace rung::detail
