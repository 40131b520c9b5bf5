#include "rl/environments/observation_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "rl/networks/network.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

/// Wider bounds only stand in for infinity, and scaling by them would leave nothing.
constexpr float widest_range = 1e5;

std::span<const float> within(const Inset& inset, std::span<const float> numbers) {
  return numbers.subspan(inset.first, inset.shape.size());
}

bool is_within_one(std::span<const float> levels) {
  return std::ranges::all_of(levels, [](float level) { return std::abs(level) <= 1; });
}

std::vector<std::size_t> places_of_numbers(const Box& space) {
  std::vector<std::size_t> places;
  auto next = space.insets.begin();
  for (std::size_t at = space.image.size(); at < space.size();) {
    if (next != space.insets.end() && next->first == at) {
      at += (next++)->shape.size();
    } else {
      places.push_back(at++);
    }
  }
  return places;
}

}  // namespace

ImageShape picture_in(const Box& space) {
  ImageShape all = space.image;
  for (const Inset& inset : space.insets) {
    const ImageShape& shape = inset.shape;
    all = {std::max(all.height, shape.height), std::max(all.width, shape.width),
           all.channels + shape.channels};
  }
  return all;
}

bool has_real_levels(const Box& space) {
  return std::ranges::any_of(space.insets, &Inset::has_reals);
}

Box numbers_in(const Box& space) {
  Box numbers;
  for (const std::size_t place : places_of_numbers(space)) {
    numbers.low.push_back(space.low[place]);
    numbers.high.push_back(space.high[place]);
  }
  return numbers;
}

void check_insets(const Box& space) {
  for (std::size_t end = 0; const Inset& inset : space.insets) {
    const std::size_t size = inset.shape.size();
    if (size == 0 || inset.first < end ||
        size > space.size() - std::min(inset.first, space.size())) {
      throw InputError("its insets must lie within the observation, one after another");
    }
    end = inset.first + size;
  }
  if (!space.insets.empty()) {
    pixels(picture_in(space));
  }
}

bool is_normalised(std::span<const float> picture) {
  return is_within_one(picture) &&
         std::ranges::any_of(picture, [](float level) { return level != std::floor(level); });
}

ObservationParts::ObservationParts(const Box& space)
    : size_(space.size()), picture_(picture_in(space)), places_(places_of_numbers(space)) {
  for (const Inset& inset : space.insets) {
    const float black = std::ranges::min(within(inset, space.low));
    const float range = std::ranges::max(within(inset, space.high)) - black;
    if (!inset.has_reals) {
      insets_.push_back({inset, 0, 1});
    } else if (range > 0 && range < widest_range) {
      insets_.push_back({inset, black, full_brightness / range});
    } else {
      insets_.push_back({inset, 0, full_brightness});
    }
  }
}

std::span<const float> ObservationParts::join_insets(std::span<const float> observation) {
  levels_.resize(picture_.size());
  for (std::size_t channel = 0; const Scaled& inset : insets_) {
    const auto [height, width, channels] = inset.shape;
    // Wrappers often divide by 255 and leave the space as it was.
    const bool is_divided = inset.gain == 1 && is_within_one(within(inset, observation));
    const float gain = is_divided ? full_brightness : inset.gain;
    for (std::size_t row = 0; row < picture_.height; ++row) {
      for (std::size_t column = 0; column < picture_.width; ++column) {
        // A smaller picture repeats its pixels.
        const std::size_t pixel =
            row * height / picture_.height * width + column * width / picture_.width;
        std::ranges::transform(
            observation.subspan(inset.first + pixel * channels, channels),
            &levels_[(row * picture_.width + column) * picture_.channels + channel],
            [&](float level) { return (level - inset.black) * gain; });
      }
    }
    channel += channels;
  }
  return levels_;
}

std::span<const float> ObservationParts::gather_numbers(std::span<const float> observations) {
  numbers_.clear();
  for (std::size_t start = 0; start < observations.size(); start += size_) {
    for (const std::size_t place : places_) {
      numbers_.push_back(observations[start + place]);
    }
  }
  return numbers_;
}

void ObservationParts::check_levels(std::span<const float> observation,
                                    const std::string& env) const {
  if (insets_.empty() && picture_.size() > 0 && is_normalised(observation)) {
    throw InputError(
        fmt::format("the pictures of '{}' have fractions of 1, but rung keeps them as bytes; "
                    "scale them to run from 0 to 255",
                    env));
  }
}

}  // namespace rung::rl::detail
