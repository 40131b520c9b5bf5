#pragma once

#include <fmt/core.h>

#include <string>

#include "rung/error.hpp"
#include "rung/image.hpp"

namespace rung::detail {

inline std::string describe_shape(const Image& image) {
  return fmt::format("an image of {} x {} x {}", image.height, image.width, image.channels);
}

inline void check_image_shape(const Image& image) {
  constexpr std::size_t longest_side = 16'384;
  if (image.height == 0 || image.width == 0 || image.height > longest_side ||
      image.width > longest_side || (image.channels != 1 && image.channels != 3)) {
    throw InputError(
        fmt::format("{} cannot be written: it needs sides from 1 to {}, and 1 or 3 channels",
                    describe_shape(image), longest_side));
  }
}

inline void check_image(const Image& image) {
  check_image_shape(image);
  if (image.pixels.size() != image.height * image.width * image.channels) {
    throw InputError(fmt::format("{} has {} bytes", describe_shape(image), image.pixels.size()));
  }
}

}  // namespace rung::detail
