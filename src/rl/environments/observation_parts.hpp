#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "rung/rl/environment.hpp"

namespace rung::rl::detail {

/// The one picture that a network is shown: the `image`, or all insets at the size of the largest,
/// with their channels one after another. Its size is 0 if there is none.
ImageShape picture_in(const Box& space);
bool has_real_levels(const Box& space);
/// The space of what is not part of a picture.
Box numbers_in(const Box& space);
/// Throws `InputError` unless they lie in order within the space.
void check_insets(const Box& space);

/// Whether the levels are reals within [-1, 1], of which bytes would keep next to nothing.
bool is_normalised(std::span<const float> picture);

/// Takes observations apart. What it returns is good until the next call of the same function.
class ObservationParts {
 public:
  explicit ObservationParts(const Box& space = {});

  std::size_t size() const { return size_; }
  const ImageShape& picture() const { return picture_; }

  /// The levels of one observation's picture. For insets, black is 0 and white is 255.
  std::span<const float> picture_of(std::span<const float> observation) {
    return insets_.empty() ? observation : join_insets(observation);
  }
  /// The other numbers of any count of observations.
  std::span<const float> numbers_of(std::span<const float> observations) {
    return picture_.size() == 0 ? observations : gather_numbers(observations);
  }

  /// Throws `InputError` if the observation is an `image` with fractions of 1.
  void check_levels(std::span<const float> observation, const std::string& env) const;

 private:
  struct Scaled : Inset {
    float black = 0;
    float gain = 1;
  };

  std::span<const float> join_insets(std::span<const float> observation);
  std::span<const float> gather_numbers(std::span<const float> observations);

  std::size_t size_;
  ImageShape picture_;
  std::vector<Scaled> insets_;
  /// Where the other numbers lie in an observation.
  std::vector<std::size_t> places_;
  std::vector<float> levels_, numbers_;
};

}  // namespace rung::rl::detail
