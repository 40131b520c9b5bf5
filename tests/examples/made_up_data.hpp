#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <string>

#include "dataset.hpp"

namespace fashion {

inline std::string idx_header(std::initializer_list<std::size_t> shape) {
  std::string bytes{0, 0, 8, static_cast<char>(shape.size())};
  for (const std::size_t extent : shape) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) {
      bytes += static_cast<char>(extent >> shift);
    }
  }
  return bytes;
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

/// A temporary directory with a small data set, in which the class is the row that is lit.
class MadeUpData : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "rung-example-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    dir = pattern;
    write_images("train", 200);
    write_images("t10k", 30);
  }

  void TearDown() override { std::filesystem::remove_all(dir); }

  std::filesystem::path write(const std::string& name, const std::string& bytes) const {
    std::ofstream(dir / name, std::ios::binary) << bytes;
    return dir / name;
  }

  void write_images(const std::string& prefix, std::size_t count) const {
    std::string pixels(count * image_pixels, '\0');
    std::string labels;
    for (std::size_t image = 0; image < count; ++image) {
      const std::size_t label = image % num_classes;
      labels += static_cast<char>(label);
      pixels.replace((image * image_pixels) + (label * image_side), image_side, image_side, '\xff');
      pixels[((image + 1) * image_pixels) - 1] = static_cast<char>(image);
    }
    write(prefix + "-images-idx3-ubyte", idx_header({count, image_side, image_side}) + pixels);
    write(prefix + "-labels-idx1-ubyte", idx_header({count}) + labels);
  }

  std::filesystem::path dir;
};

}  // namespace fashion
