#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace fashion {

inline constexpr std::size_t image_side = 28;
inline constexpr std::size_t image_pixels = image_side * image_side;
inline constexpr std::size_t num_classes = 10;

/// Labelled grey images, one after another.
struct Images {
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> labels;

  std::size_t size() const { return labels.size(); }
};

/// All that tuning may see: the published training set, split in two.
struct TuningData {
  Images train;
  Images validation;
};

/// Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research, 2017; MIT licence).
struct Dataset {
  TuningData tuning;
  Images test;
};

/// Reads the four published files from `dir`, gzipped or not. Of the first `max_images` training
/// images, the last tenth is held out for validation. Throws `rung::InputError`.
Dataset load_dataset(const std::filesystem::path& dir, std::size_t max_images);

}  // namespace fashion
