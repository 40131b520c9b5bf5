#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "rung/space.hpp"

namespace rung::bench {

inline constexpr std::array axes{"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9"};

inline Space ten_floats() {
  std::vector<NamedParameter> entries;
  entries.reserve(axes.size());
  for (const char* axis : axes) {
    entries.emplace_back(axis, uniform(-5, 5));
  }
  return Space(entries);
}

inline double sphere(const Config& config) {
  double sum = 0;
  for (const char* axis : axes) {
    sum += std::pow(config.get<double>(axis) - 1, 2);
  }
  return sum;
}

}  // namespace rung::bench
