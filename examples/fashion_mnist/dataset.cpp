#include "dataset.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "idx.hpp"
#include "rung/error.hpp"

namespace fashion {
namespace {

constexpr std::size_t held_out_one_in = 10;

std::filesystem::path locate(const std::filesystem::path& dir, const std::string& name) {
  for (const char* suffix : {".gz", ""}) {
    if (std::filesystem::path path = dir / (name + suffix); std::filesystem::exists(path)) {
      return path;
    }
  }
  throw rung::InputError(dir.string() + " has neither " + name + ".gz nor " + name +
                         "; install the package dataset-fashion-mnist, or give --data");
}

Images read_images(const std::filesystem::path& dir, const std::string& prefix) {
  const std::string images_path = locate(dir, prefix + "-images-idx3-ubyte");
  const std::string labels_path = locate(dir, prefix + "-labels-idx1-ubyte");
  IdxArray images = read_idx(images_path, 3);
  IdxArray labels = read_idx(labels_path, 1);
  if (images.shape[1] != image_side || images.shape[2] != image_side) {
    throw rung::InputError(images_path + " has images of " + std::to_string(images.shape[1]) +
                           " by " + std::to_string(images.shape[2]) + " pixels, needs 28 by 28");
  }
  if (images.shape[0] < held_out_one_in) {
    throw rung::InputError(images_path + " has " + std::to_string(images.shape[0]) +
                           " images, needs at least " + std::to_string(held_out_one_in));
  }
  if (labels.shape[0] != images.shape[0]) {
    throw rung::InputError(labels_path + " has " + std::to_string(labels.shape[0]) +
                           " labels for " + std::to_string(images.shape[0]) + " images");
  }
  if (const std::uint8_t top = std::ranges::max(labels.bytes); top >= num_classes) {
    throw rung::InputError(labels_path + " has the label " + std::to_string(top) +
                           ", needs labels from 0 to 9");
  }
  return {.pixels = std::move(images.bytes), .labels = std::move(labels.bytes)};
}

Images slice(const Images& all, std::size_t first, std::size_t count) {
  const auto pixels = std::span(all.pixels).subspan(first * image_pixels, count * image_pixels);
  const auto labels = std::span(all.labels).subspan(first, count);
  return {.pixels = {pixels.begin(), pixels.end()}, .labels = {labels.begin(), labels.end()}};
}

}  // namespace

Dataset load_dataset(const std::filesystem::path& dir, std::size_t max_images) {
  const Images all = read_images(dir, "train");
  const std::size_t used = std::min(max_images, all.size());
  const std::size_t held_out = used / held_out_one_in;
  return {.tuning = {.train = slice(all, 0, used - held_out),
                     .validation = slice(all, used - held_out, held_out)},
          .test = read_images(dir, "t10k")};
}

}  // namespace fashion
