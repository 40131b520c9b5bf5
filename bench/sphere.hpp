#pragma once

#include <string>
#include <vector>

#include "rung/space.hpp"

namespace rung::bench {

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
