#pragma once

#include <optional>
#include <span>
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

/// The file in an image's data URL, or the GIF of a list of PNGs if this build can make one.
/// Nothing for any other value. Throws `InputError` for a data URL that holds no such file.
std::optional<EncodedImage> decode_data_url(const Value& value, std::string_view name);

/// What to install, if a field holds a list of PNGs that this build cannot join into a GIF.
std::optional<std::string> unjoined_frames_warning(std::span<const Field> fields);

}  // namespace rung::detail
