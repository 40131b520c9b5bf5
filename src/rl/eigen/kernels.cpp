// Eigen's packets, tiled by hand: its own products repack their operands, which at these sizes
// costs as much as a third of the arithmetic, and they cannot fuse the activation.

#include "rl/eigen/kernels.hpp"

// GCC 12 takes the undefined vectors of its own AVX-512 header for mistakes (GCC bug 105593).
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wignored-attributes"
#endif

#include <Eigen/Core>

#define RUNG_UNROLLED _Pragma("GCC unroll 16")

// NOLINTBEGIN(modernize-avoid-c-arrays): no standard template may be compiled at this level.
namespace rung::rl::detail {
namespace {

using namespace Eigen::internal;  // NOLINT(google-build-using-namespace)
using Packet = packet_traits<float>::type;
using std::size_t;

constexpr size_t width = unpacket_traits<Packet>::size;
static_assert(lanes % width == 0);
/// A tile's sums and one row of `right` must fit in the registers: 32 with AVX-512, or 16.
constexpr size_t tile_packets = width == 16 ? 4 : 2;
constexpr size_t tile_rows = width == 4 ? 4 : 6;

EIGEN_ALWAYS_INLINE Packet all(float number) { return pset1<Packet>(number); }
EIGEN_ALWAYS_INLINE Packet load(const float* from) { return ploadu<Packet>(from); }

template <Activation Kind>
EIGEN_ALWAYS_INLINE Packet activate(Packet x) {
  if constexpr (Kind == Activation::Tanh) {
    return ptanh(x);
  } else if constexpr (Kind == Activation::Relu) {
    // Unlike a maximum, this keeps NaN on every level.
    return pandnot(x, pcmp_lt(x, all(0)));
  } else {
    return pselect(pcmp_lt(x, all(0)), psub(pexp(x), all(1)), x);
  }
}

template <Activation Kind>
EIGEN_ALWAYS_INLINE Packet times_slope(Packet gradient, Packet output) {
  if constexpr (Kind == Activation::Tanh) {
    return pmadd(pnegate(pmul(gradient, output)), output, gradient);
  } else if constexpr (Kind == Activation::Relu) {
    return pand(gradient, pcmp_lt(all(0), output));
  } else {
    return pmadd(gradient, pmin(output, all(0)), gradient);
  }
}

template <Activation Kind>
void finish(const Product& product, size_t begin, size_t end) {
  float* const out = product.out;
  if (const float* const activated = product.activated) {
    for (size_t i = begin; i < end; i += width) {
      pstoreu(out + i, times_slope<Kind>(load(out + i), load(activated + i)));
    }
    return;
  }
  for (size_t i = begin; i < end; i += width) {
    pstoreu(out + i, activate<Kind>(load(out + i)));
  }
}

template <size_t Rows, size_t Packets>
void multiply_tile(const Product& product, size_t row, size_t column) {
  const size_t columns = product.columns;
  const size_t row_step = product.left_row_step;
  const size_t depth_step = product.left_depth_step;
  Packet sums[Rows][Packets];
  RUNG_UNROLLED for (size_t r = 0; r < Rows; ++r) {
    RUNG_UNROLLED for (size_t p = 0; p < Packets; ++p) {
      sums[r][p] =
          product.addend == nullptr
              ? all(0)
              : load(product.addend + (row + r) * product.addend_row_step + column + p * width);
    }
  }
  const float* left = product.left + row * row_step;
  const float* right = product.right + column;
  for (size_t k = product.depth; k > 0; --k, left += depth_step, right += columns) {
    Packet factors[Packets];
    RUNG_UNROLLED for (size_t p = 0; p < Packets; ++p) { factors[p] = load(right + p * width); }
    RUNG_UNROLLED for (size_t r = 0; r < Rows; ++r) {
      const Packet element = all(left[r * row_step]);
      RUNG_UNROLLED for (size_t p = 0; p < Packets; ++p) {
        sums[r][p] = pmadd(element, factors[p], sums[r][p]);
      }
    }
  }
  float* const out = product.out + row * columns + column;
  RUNG_UNROLLED for (size_t r = 0; r < Rows; ++r) {
    RUNG_UNROLLED for (size_t p = 0; p < Packets; ++p) {
      pstoreu(out + r * columns + p * width, sums[r][p]);
    }
  }
}

/// Covers the rows from `row` on, with ever lower tiles at the end.
template <size_t Rows, size_t Packets>
void multiply_strip(const Product& product, size_t row, size_t column) {
  for (; row + Rows <= product.rows; row += Rows) {
    multiply_tile<Rows, Packets>(product, row, column);
  }
  if constexpr (Rows > 1) {
    multiply_strip<Rows - 1, Packets>(product, row, column);
  }
}

template <size_t Packets>
void multiply_strips(const Product& product, size_t column) {
  for (; column + Packets * width <= product.columns; column += Packets * width) {
    multiply_strip<tile_rows, Packets>(product, 0, column);
  }
  if constexpr (Packets > 1) {
    multiply_strips<Packets - 1>(product, column);
  }
}

void multiply(const Product& product) {
  size_t column = 0;
  // One row has registers to spare, and needs many sums under way to hide their latency.
  for (; product.rows == 1 && column + 8 * width <= product.columns; column += 8 * width) {
    multiply_tile<1, 8>(product, 0, column);
  }
  multiply_strips<tile_packets>(product, column);
  const size_t size = product.rows * product.columns;
  switch (product.activation) {
    case Activation::Linear: break;
    case Activation::Tanh: finish<Activation::Tanh>(product, 0, size); break;
    case Activation::Relu: finish<Activation::Relu>(product, 0, size); break;
    case Activation::Elu: finish<Activation::Elu>(product, 0, size); break;
  }
}

void multiply_narrow(const NarrowProduct& product) {
  const size_t depth = product.depth;
  for (size_t column = 0; column < product.columns; ++column) {
    const float* const right = product.right + column * depth;
    for (size_t row = 0; row < product.rows; ++row) {
      const float* const left = product.left + row * depth;
      Packet sum = all(0);
      for (size_t k = 0; k < depth; k += width) {
        sum = pmadd(load(left + k), load(right + k), sum);
      }
      product.out[row * product.out_row_step + column] = predux(sum) + product.bias[column];
    }
  }
}

void transpose(const float* from, size_t rows, size_t columns, float* to) {
  for (size_t row = 0; row < rows; row += width) {
    for (size_t column = 0; column < columns; column += width) {
      PacketBlock<Packet, width> block;
      RUNG_UNROLLED for (size_t i = 0; i < width; ++i) {
        block.packet[i] = load(from + (row + i) * columns + column);
      }
      ptranspose(block);
      RUNG_UNROLLED for (size_t i = 0; i < width; ++i) {
        pstoreu(to + (column + i) * rows + row, block.packet[i]);
      }
    }
  }
}

void exponentiate(const float* from, size_t size, float* to) {
  for (size_t i = 0; i < size; i += width) {
    pstoreu(to + i, pexp(load(from + i)));
  }
}

void take_logarithms(const float* from, size_t size, float* to) {
  for (size_t i = 0; i < size; i += width) {
    pstoreu(to + i, plog(load(from + i)));
  }
}

float sum_squares(const float* numbers, size_t size) {
  Packet sum = all(0);
  for (size_t i = 0; i < size; i += width) {
    sum = pmadd(load(numbers + i), load(numbers + i), sum);
  }
  return predux(sum);
}

template <bool HasMeans, bool HasSquares>
void descend_with(const Descent descent) {
  for (size_t i = 0; i < descent.size; i += width) {
    const Packet gradient = pmul(load(descent.gradients + i), all(descent.gradient_scale));
    Packet step = gradient;
    if constexpr (HasMeans) {
      step = pmadd(load(descent.means + i), all(descent.mean_decay),
                   pmul(gradient, all(descent.mean_gain)));
      pstoreu(descent.means + i, step);
    }
    if constexpr (HasSquares) {
      const Packet square = pmadd(load(descent.squares + i), all(descent.square_decay),
                                  pmul(pmul(gradient, gradient), all(descent.square_gain)));
      pstoreu(descent.squares + i, square);
      step = pdiv(step, padd(psqrt(square), all(descent.epsilon)));
    }
    pstoreu(descent.weights + i, pmadd(step, all(-descent.rate), load(descent.weights + i)));
  }
}

void descend(const Descent& descent) {
  if (descent.squares == nullptr) {
    descend_with<true, false>(descent);
  } else if (descent.means == nullptr) {
    descend_with<false, true>(descent);
  } else {
    descend_with<true, true>(descent);
  }
}

constexpr const char* level_name() noexcept {
  if (width == 4) {
    return "baseline";
  }
  return width == 8 ? "avx2" : "avx512";
}

}  // namespace

constinit const Kernels RUNG_KERNELS = {.name = level_name(),
                                        .multiply = multiply,
                                        .multiply_narrow = multiply_narrow,
                                        .transpose = transpose,
                                        .exponentiate = exponentiate,
                                        .take_logarithms = take_logarithms,
                                        .sum_squares = sum_squares,
                                        .descend = descend};

}  // namespace rung::rl::detail
// NOLINTEND(modernize-avoid-c-arrays)
