#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "rung/error.hpp"
#include "rung/rl/environment.hpp"

namespace rung::rl {
namespace {

Box checked_box(const std::string& maker, std::vector<float> low, std::vector<float> high) {
  if (low.size() != high.size()) {
    throw InputError(
        fmt::format("{}: low has {} bounds and high has {}; give one of each for every dimension",
                    maker, low.size(), high.size()));
  }
  if (low.empty()) {
    throw InputError(maker + ": there are no dimensions; a space needs at least 1");
  }
  for (std::size_t i = 0; i < low.size(); ++i) {
    if (!(low[i] <= high[i])) {
      throw InputError(fmt::format(
          "{}: dimension {} runs from {} to {}{}", maker, i, to_string(Value(low[i])),
          to_string(Value(high[i])),
          low[i] > high[i] ? "; low must not be above high" : "; for no bound, use an infinity"));
    }
  }
  return {.low = std::move(low), .high = std::move(high)};
}

void extend(Box& all, const Box& part) {
  all.low.insert(all.low.end(), part.low.begin(), part.low.end());
  all.high.insert(all.high.end(), part.high.begin(), part.high.end());
}

}  // namespace

Box box(std::vector<float> low, std::vector<float> high) {
  return checked_box("rung::rl::box", std::move(low), std::move(high));
}

Box unbounded(std::size_t size) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  return checked_box("rung::rl::unbounded", std::vector<float>(size, -infinity),
                     std::vector<float>(size, infinity));
}

Box pixels(ImageShape shape) {
  constexpr std::size_t longest_side = 4096;
  constexpr std::size_t most_numbers = std::size_t{1} << 24U;
  if (std::max({shape.height, shape.width, shape.channels}) > longest_side || shape.size() == 0 ||
      shape.size() > most_numbers) {
    throw InputError(fmt::format(
        "rung::rl::pixels: each side must be from 1 to {}, and their product at most {}",
        longest_side, most_numbers));
  }
  return {.low = std::vector<float>(shape.size(), 0),
          .high = std::vector<float>(shape.size(), 255),
          .image = shape};
}

Box observation_tuple(const std::vector<Box>& parts) {
  if (parts.size() == 1) {
    return parts.front();
  }
  Box all;
  for (const Box& part : parts) {
    for (Inset inset : part.is_image() ? std::vector{Inset{0, part.image}} : part.insets) {
      inset.first += all.size();
      all.insets.push_back(inset);
    }
    extend(all, part);
  }
  checked_box("rung::rl::observation_tuple", all.low, all.high);
  return all;
}

ActionSpace discrete(int choices) {
  if (choices < 1) {
    throw InputError(
        fmt::format("rung::rl::discrete: choices is {}; it must be at least 1", choices));
  }
  return {.choices = choices};
}

ActionSpace continuous(std::vector<float> low, std::vector<float> high) {
  return {.range = checked_box("rung::rl::continuous", std::move(low), std::move(high))};
}

ActionSpace multi_discrete(const std::vector<int>& choices) {
  if (choices.empty() || std::ranges::min(choices) < 1) {
    throw InputError(
        fmt::format("rung::rl::multi_discrete: choices is {}; it needs counts of at least 1",
                    to_string(Value(choices))));
  }
  std::vector<ActionSpace> parts(choices.size());
  std::ranges::transform(choices, parts.begin(), discrete);
  return action_tuple(parts);
}

ActionSpace action_tuple(const std::vector<ActionSpace>& parts) {
  if (parts.size() == 1) {
    return parts.front();
  }
  ActionSpace all;
  for (const ActionSpace& part : parts) {
    const std::vector<int> counts =
        part.is_discrete() ? std::vector{part.choices} : part.choice_counts;
    all.choice_counts.insert(all.choice_counts.end(), counts.begin(), counts.end());
    extend(all.range,
           part.is_discrete() ? box({0}, {static_cast<float>(part.choices - 1)}) : part.range);
    all.choice_counts.resize(all.range.size());
  }
  checked_box("rung::rl::action_tuple", all.range.low, all.range.high);
  if (std::ranges::max(all.choice_counts) == 0) {
    all.choice_counts.clear();
  }
  return all;
}

}  // namespace rung::rl
