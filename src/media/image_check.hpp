#pragma once

#include <string>

#include "rung/error.hpp"
#include "rung/image.hpp"

namespace rung::detail {

inline void check_image(const Image& image) {
  constexpr std::size_t longest_side = 16'384;
  const std::string subject = "an image of " + std::to_string(image.height) + " x " +
                              std::to_string(image.width) + " x " + std::to_string(image.channels);
  if (image.height == 0 || image.width == 0 || image.height > longest_side ||
      image.width > longest_side || (image.channels != 1 && image.channels != 3)) {
    throw InputError(subject + " cannot be written: it needs sides from 1 to " +
                     std::to_string(longest_side) + ", and 1 or 3 channels");
  }
  if (image.pixels.size() != image.height * image.width * image.channels) {
    throw InputError(subject + " has " + std::to_string(image.pixels.size()) + " bytes");
  }
}

}  // namespace rung::detail
