#pragma once

#include <cstdint>
#include <string_view>

namespace rung {

/// A small generator (SplitMix64) whose draws, unlike those of the `std::` distributions, are the
/// same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits();
  /// A real in [0, 1).
  double uniform();
  /// An integer in [0, count), without bias. `count` must be positive.
  std::uint64_t below(std::uint64_t count);
  /// A standard normal.
  double normal();

  /// For a checkpoint: `Random(state())` draws what this one is about to.
  std::uint64_t state() const { return state_; }

 private:
  std::uint64_t state_;
};

/// A seed for an independent stream. Deriving seeds, instead of sharing a generator, is what keeps
/// a method's draws the same after a resume.
std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t index);
std::uint64_t derive_seed(std::uint64_t seed, std::string_view purpose);

}  // namespace rung
