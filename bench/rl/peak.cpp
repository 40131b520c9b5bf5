#include "peak.hpp"

#include <array>
#include <cstddef>

namespace rung::bench {
namespace {

using FourFloats [[gnu::vector_size(16)]] = float;

// Volatile, so that the compiler can neither work the sums out nor leave them undone.
volatile float half = 0.5F;
volatile float sink = 0;

template <class Vector>
[[gnu::always_inline]] inline double multiply_adds() {
  // Enough to cover the latency of every unit, and few enough for 16 registers.
  constexpr std::size_t chains = 12;
  constexpr std::size_t rounds = 400'000;
  constexpr std::size_t lanes = sizeof(Vector) / sizeof(float);

  const Vector factor = Vector{} + half;
  std::array<Vector, chains> sums = {};
  for (Vector& sum : sums) {
    sum += half;
  }
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (std::size_t chain = 0; chain < chains; ++chain) {
      sums[chain] = sums[chain] * factor + factor;
    }
  }
  for (const Vector& sum : sums) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      sink = sum[lane];
    }
  }
  return 2.0 * lanes * chains * rounds;
}

#ifdef __x86_64__
using EightFloats [[gnu::vector_size(32)]] = float;
using SixteenFloats [[gnu::vector_size(64)]] = float;

[[gnu::target("avx2,fma")]] double with_avx2() { return multiply_adds<EightFloats>(); }
[[gnu::target("avx512f")]] double with_avx512() { return multiply_adds<SixteenFloats>(); }
#endif

}  // namespace

double run_multiply_adds() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    return with_avx512();
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return with_avx2();
  }
#endif
  return multiply_adds<FourFloats>();
}

}  // namespace rung::bench
