#include "rung/random.hpp"

#include <cmath>
#include <numbers>

#include "rung/error.hpp"

namespace rung {

std::uint64_t Random::bits() {
  state_ += 0x9E3779B97F4A7C15U;
  std::uint64_t mixed = state_;
  mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9U;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBU;
  return mixed ^ (mixed >> 31U);
}

double Random::uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

std::uint64_t Random::below(std::uint64_t count) {
  if (count == 0) {
    throw InputError("Random::below: count is 0; it must be positive");
  }
  // Dropping the first 2^64 mod count values leaves a whole number of cycles.
  const std::uint64_t dropped = (0 - count) % count;
  std::uint64_t drawn = bits();
  while (drawn < dropped) {
    drawn = bits();
  }
  return drawn % count;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t index) {
  return Random(Random(seed).bits() ^ index).bits();
}

std::uint64_t derive_seed(std::uint64_t seed, std::string_view purpose) {
  // FNV-1a, because std::hash differs between standard libraries.
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const char c : purpose) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
  }
  return derive_seed(seed, hash);
}

}  // namespace rung
