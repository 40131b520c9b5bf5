#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "rung/value.hpp"

namespace rung {

/// A picture of at most 16,384 pixels a side.
struct Image {
  std::size_t height = 0;
  std::size_t width = 0;
  /// 1 for grey, or 3 for red, green and blue.
  std::size_t channels = 3;
  /// Row by row from the top, with each pixel's channels together.
  std::vector<std::uint8_t> pixels = {};

  bool empty() const { return pixels.empty(); }
  friend bool operator==(const Image&, const Image&) = default;
};

/// Makes a looping GIF a frame at a time. A frame of more than 256 colours loses some.
class GifEncoder {
 public:
  /// Viewers show at most 50 frames a second, so a higher rate plays slower.
  explicit GifEncoder(double frames_per_second = 10);
  GifEncoder(GifEncoder&&) noexcept;
  GifEncoder& operator=(GifEncoder&&) noexcept;
  ~GifEncoder();

  /// Throws `InputError` unless it is as large as the first.
  void add(const Image& frame);
  /// The file's bytes. It needs at least one frame, and starts the encoder afresh.
  std::string finish();

 private:
  struct Stream;

  int centiseconds_;
  std::unique_ptr<Stream> stream_;
};

// Values for a result, as data URLs. rung moves each into a file under the trial's `media/`, shows
// it in TensorBoard, and leaves the file's path in the result. A list of PNGs becomes one GIF.
Value png(const Image& image);
Value gif(std::span<const Image> frames, double frames_per_second = 10);

}  // namespace rung
