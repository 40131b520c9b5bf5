#pragma once

#include <string>

#include "rung/error.hpp"
#include "rung/image.hpp"

namespace rung::detail {

inline std::string describe_shape(const Image& image) {
  return "an image of " + std::to_string(image.height) + " x " + std::to_string(image.width) +
         " x " + std::to_string(image.channels);
}

inline void check_image_shape(const Image& image) {
  constexpr std::size_t longest_side = 16'384;
  if (image.height == 0 || image.width == 0 || image.height > longest_side ||
      image.width > longest_side || (image.channels != 1 && image.channels != 3)) {
    throw InputError(describe_shape(image) + " cannot be written: it needs sides from 1 to " +
                     std::to_string(longest_side) + ", and 1 or 3 channels");
  }
}

inline void check_image(const Image& image) {
  check_image_shape(image);
  if (image.pixels.size() != image.height * image.width * image.channels) {
    throw InputError(describe_shape(image) + " has " + std::to_string(image.pixels.size()) +
                     " bytes");
  }
}

}  // namespace rung::detail
