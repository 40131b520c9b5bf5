#include "search/tried_points.hpp"

#include <vector>

namespace rung::detail {
namespace {

std::string key_of(const Point& point) {
  return {reinterpret_cast<const char*>(point.data()), point.size() * sizeof(double)};
}

}  // namespace

void TriedPoints::add(const Point& located) { keys_.insert(key_of(located)); }

bool TriedPoints::has(const Config& config) const {
  return keys_.contains(key_of(cube_.locate(config)));
}

std::optional<Config> TriedPoints::find_untried(std::uint64_t seed) const {
  constexpr int draws = 32;
  Random random(derive_seed(seed, "untried"));
  for (int draw = 0; draw < draws; ++draw) {
    if (Config config = cube_.build(cube_.draw(random), seed); !has(config)) {
      return config;
    }
  }
  // Few are left, so count through them. There is a digit for each choice that a config asks for,
  // in the order of asking, and a continuous number is drawn.
  struct Digit {
    std::uint64_t position = 0;
    std::uint64_t size = 0;
  };
  std::vector<Digit> digits;
  do {
    std::size_t asked = 0;
    const auto choose = [&](const Dimension& dimension) {
      const Axis& axis = cube_.axes()[dimension.index];
      if (axis.size() == 0) {
        return axis.to_number(random.uniform());
      }
      if (asked == digits.size()) {
        digits.push_back({.size = axis.size()});
      }
      return axis.to_number(axis.at(digits[asked++].position));
    };
    if (Config config = cube_.space().build(choose, seed); !has(config)) {
      return config;
    }
    while (!digits.empty() && ++digits.back().position == digits.back().size) {
      digits.pop_back();
    }
  } while (!digits.empty());
  return std::nullopt;
}

}  // namespace rung::detail
