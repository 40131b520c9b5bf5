#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "rung/error.hpp"
#include "rung/rl/environment.hpp"

namespace rung::rl {
namespace {

Box checked_box(const std::string& maker, std::vector<float> low, std::vector<float> high) {
  if (low.size() != high.size()) {
    throw InputError(
        fmt::format("{}: low has {} bounds and high has {}; give one of each for every dimension",
                    maker, low.size(), high.size()));
  }
  if (low.empty()) {
    throw InputError(maker + ": there are no dimensions; a space needs at least 1");
  }
  for (std::size_t i = 0; i < low.size(); ++i) {
    if (!(low[i] <= high[i])) {
      throw InputError(fmt::format(
          "{}: dimension {} runs from {} to {}{}", maker, i, to_string(Value(low[i])),
          to_string(Value(high[i])),
          low[i] > high[i] ? "; low must not be above high" : "; for no bound, use an infinity"));
    }
  }
  return {.low = std::move(low), .high = std::move(high)};
}

}  // namespace

Box box(std::vector<float> low, std::vector<float> high) {
  return checked_box("rung::rl::box", std::move(low), std::move(high));
}

Box unbounded(std::size_t size) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  return checked_box("rung::rl::unbounded", std::vector<float>(size, -infinity),
                     std::vector<float>(size, infinity));
}

Box pixels(ImageShape shape) {
  constexpr std::size_t longest_side = 4096;
  constexpr std::size_t most_numbers = std::size_t{1} << 24U;
  if (std::max({shape.height, shape.width, shape.channels}) > longest_side || shape.size() == 0 ||
      shape.size() > most_numbers) {
    throw InputError(fmt::format(
        "rung::rl::pixels: each side must be from 1 to {}, and their product at most {}",
        longest_side, most_numbers));
  }
  return {.low = std::vector<float>(shape.size(), 0),
          .high = std::vector<float>(shape.size(), 255),
          .image = shape};
}

ActionSpace discrete(int choices) {
  if (choices < 1) {
    throw InputError(
        fmt::format("rung::rl::discrete: choices is {}; it must be at least 1", choices));
  }
  return {.choices = choices};
}

ActionSpace continuous(std::vector<float> low, std::vector<float> high) {
  return {.range = checked_box("rung::rl::continuous", std::move(low), std::move(high))};
}

}  // namespace rung::rl
