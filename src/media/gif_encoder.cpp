#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "media/image_check.hpp"
#include "rung/detail/checks.hpp"

namespace rung {
namespace {

constexpr int palette_size = 256;

struct IndexedFrame {
  std::array<GifColorType, palette_size> palette = {};
  std::vector<GifByteType> indices = {};
};

std::optional<IndexedFrame> index_exactly(const Image& image) {
  IndexedFrame frame;
  std::unordered_map<std::uint32_t, GifByteType> known;
  const std::size_t step = image.channels == 3 ? 1 : 0;
  for (std::size_t at = 0; at < image.pixels.size(); at += image.channels) {
    const GifColorType colour{image.pixels[at], image.pixels[at + step],
                              image.pixels[at + 2 * step]};
    const std::uint32_t key = (colour.Red * 256U + colour.Green) * 256U + colour.Blue;
    const auto entry = known.try_emplace(key, static_cast<GifByteType>(known.size())).first;
    if (known.size() > palette_size) {
      return std::nullopt;
    }
    frame.palette.at(entry->second) = colour;
    frame.indices.push_back(entry->second);
  }
  return frame;
}

/// giflib gives a pixel the colour of its box, which may be a long sliver.
void take_nearest_colours(const Image& image, IndexedFrame& frame, std::size_t colours) {
  // By the top five bits of each channel, which is all that giflib looks at.
  std::vector<int> nearest(std::size_t{1} << 15U, -1);
  for (std::size_t at = 0; at < frame.indices.size(); ++at) {
    const std::uint8_t* const pixel = &image.pixels[3 * at];
    const auto distance = [pixel](const GifColorType& colour) {
      const auto square = [](int difference) { return difference * difference; };
      return square(colour.Red - pixel[0]) + square(colour.Green - pixel[1]) +
             square(colour.Blue - pixel[2]);
    };
    int& index = nearest[(pixel[0] / 8U * 32 + pixel[1] / 8U) * 32 + pixel[2] / 8U];
    if (index < 0) {
      const auto used = std::span(frame.palette).first(colours);
      index = static_cast<int>(std::ranges::min_element(used, {}, distance) - used.begin());
    }
    frame.indices[at] = static_cast<GifByteType>(index);
  }
}

IndexedFrame quantise(const Image& image) {
  std::array<std::vector<GifByteType>, 3> planes;
  for (std::size_t at = 0; at < image.pixels.size(); ++at) {
    planes.at(at % 3).push_back(image.pixels[at]);
  }
  IndexedFrame frame{.indices = std::vector<GifByteType>(planes[0].size())};
  int colours = palette_size;
  // giflib sorts by a global variable.
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  if (GifQuantizeBuffer(static_cast<unsigned>(image.width), static_cast<unsigned>(image.height),
                        &colours, planes[0].data(), planes[1].data(), planes[2].data(),
                        frame.indices.data(), frame.palette.data()) != GIF_OK) {
    throw Error("could not choose the colours of a GIF");
  }
  take_nearest_colours(image, frame, static_cast<std::size_t>(colours));
  return frame;
}

int centiseconds_at(double frames_per_second) {
  detail::require(frames_per_second >= 0.01, "frames_per_second", frames_per_second,
                  "at least 0.01");
  return std::max(static_cast<int>(std::lround(100 / frames_per_second)), 2);
}

}  // namespace

struct GifEncoder::Stream {
  Stream(int rows, int columns) : height(rows), width(columns) {
    const auto append = [](GifFileType* to, const GifByteType* data, int size) {
      static_cast<std::string*>(to->UserData)->append(data, data + size);
      return size;
    };
    int error = 0;
    file.reset(EGifOpen(&bytes, append, &error));
    if (!file) {
      throw std::bad_alloc();
    }
    EGifSetGifVersion(file.get(), true);
    check(EGifPutScreenDesc(file.get(), width, height, 8, 0, nullptr));
    constexpr std::array<GifByteType, 3> for_ever{1, 0, 0};
    check(EGifPutExtensionLeader(file.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(file.get(), 11, "NETSCAPE2.0"));
    check(EGifPutExtensionBlock(file.get(), for_ever.size(), for_ever.data()));
    check(EGifPutExtensionTrailer(file.get()));
  }

  void check(int status) const {
    if (status != GIF_OK) {
      throw Error(std::string("could not encode a GIF: ") + GifErrorString(file->Error));
    }
  }

  struct Closer {
    void operator()(GifFileType* open) const { EGifCloseFile(open, nullptr); }
  };

  int height;
  int width;
  std::string bytes;
  std::unique_ptr<GifFileType, Closer> file;
};

GifEncoder::GifEncoder(double frames_per_second)
    : centiseconds_(centiseconds_at(frames_per_second)) {}
GifEncoder::GifEncoder(GifEncoder&&) noexcept = default;
GifEncoder& GifEncoder::operator=(GifEncoder&&) noexcept = default;
GifEncoder::~GifEncoder() = default;

void GifEncoder::add(const Image& frame) {
  detail::check_image(frame);
  const auto height = static_cast<int>(frame.height);
  const auto width = static_cast<int>(frame.width);
  if (!stream_) {
    stream_ = std::make_unique<Stream>(height, width);
  } else if (height != stream_->height || width != stream_->width) {
    throw InputError("the frames of a GIF must all be of one size");
  }
  std::optional<IndexedFrame> exact = index_exactly(frame);
  IndexedFrame indexed = exact ? std::move(*exact) : quantise(frame);
  const GraphicsControlBlock timing{.DisposalMode = DISPOSE_DO_NOT,
                                    .UserInputFlag = false,
                                    .DelayTime = centiseconds_,
                                    .TransparentColor = NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> extension{};
  EGifGCBToExtension(&timing, extension.data());
  const ColorMapObject colours{palette_size, 8, false, indexed.palette.data()};
  GifFileType* const file = stream_->file.get();
  stream_->check(
      EGifPutExtension(file, GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
  stream_->check(EGifPutImageDesc(file, 0, 0, width, height, false, &colours));
  stream_->check(EGifPutLine(file, indexed.indices.data(), width * height));
}

std::string GifEncoder::finish() {
  const std::unique_ptr<Stream> stream = std::move(stream_);
  if (!stream) {
    throw InputError("a GIF needs at least one frame");
  }
  stream->file.reset();
  return std::move(stream->bytes);
}

}  // namespace rung
