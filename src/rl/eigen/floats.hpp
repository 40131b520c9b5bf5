#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <cstddef>
#include <vector>

#include "rl/eigen/kernels.hpp"

namespace rung::rl::detail {

/// A vector that straddles two cache lines takes twice as long to load.
using Floats = std::vector<float, boost::alignment::aligned_allocator<float, 64>>;

/// Makes room for `size` numbers and their padding. It never shrinks.
inline float* room(Floats& floats, std::size_t size) {
  if (floats.size() < padded(size)) {
    floats.resize(padded(size));
  }
  return floats.data();
}

}  // namespace rung::rl::detail
