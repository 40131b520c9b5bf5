#include "rung/error.hpp"
#include "rung/image.hpp"

#if RUNG_HAS_GIF

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "output/media/image_check.hpp"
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

/// The colours that share the top five bits of each channel.
struct ColourCell {
  std::array<std::size_t, 3> sums = {};
  std::size_t pixels = 0;
  GifByteType index = 0;
};

struct ColourBox {
  explicit ColourBox(std::span<ColourCell*> all) : cells(all) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      const auto [low, high] =
          std::ranges::minmax(cells | std::views::transform([&](const ColourCell* cell) {
                                return cell->sums.at(channel) / cell->pixels;
                              }));
      if (high - low > length) {
        length = high - low;
        longest = channel;
        middle = (low + high) / 2;
      }
    }
  }

  std::span<ColourCell*> cells;
  std::size_t longest = 0;
  std::size_t length = 0;
  std::size_t middle = 0;
};

/// Halves the longest box until the palette is full. Not every build of giflib has a quantiser.
std::vector<ColourBox> split_into_boxes(std::span<ColourCell*> cells) {
  std::vector boxes{ColourBox(cells)};
  while (boxes.size() < std::min<std::size_t>(cells.size(), palette_size)) {
    ColourBox& box = *std::ranges::max_element(boxes, {}, &ColourBox::length);
    const std::span upper = std::ranges::partition(box.cells, [&](const ColourCell* cell) {
      return cell->sums.at(box.longest) / cell->pixels <= box.middle;
    });
    box = ColourBox(box.cells.first(box.cells.size() - upper.size()));
    boxes.emplace_back(upper);
  }
  return boxes;
}

IndexedFrame quantise(const Image& image) {
  std::vector<ColourCell> cells(std::size_t{1} << 15U);
  const auto cell_at = [&](std::size_t at) -> ColourCell& {
    const std::uint8_t* const pixel = &image.pixels[at];
    return cells[(pixel[0] / 8U * 32 + pixel[1] / 8U) * 32 + pixel[2] / 8U];
  };
  std::vector<ColourCell*> used;
  for (std::size_t at = 0; at < image.pixels.size(); at += 3) {
    ColourCell& cell = cell_at(at);
    if (cell.pixels++ == 0) {
      used.push_back(&cell);
    }
    std::ranges::transform(cell.sums, std::span(image.pixels).subspan(at), cell.sums.begin(),
                           std::plus());
  }
  IndexedFrame frame;
  for (std::size_t index = 0; const ColourBox& box : split_into_boxes(used)) {
    ColourCell whole;
    for (ColourCell* cell : box.cells) {
      cell->index = static_cast<GifByteType>(index);
      whole.pixels += cell->pixels;
      std::ranges::transform(whole.sums, cell->sums, whole.sums.begin(), std::plus());
    }
    const auto mean = [&](std::size_t channel) {
      return static_cast<GifByteType>(whole.sums.at(channel) / whole.pixels);
    };
    frame.palette.at(index++) = {mean(0), mean(1), mean(2)};
  }
  for (std::size_t at = 0; at < image.pixels.size(); at += 3) {
    frame.indices.push_back(cell_at(at).index);
  }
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

#else

namespace rung {

constexpr const char* giflib_is_missing =
    "GIFs need giflib, which this rung was built without; install it (libgif-dev) and build rung "
    "again";

struct GifEncoder::Stream {};

GifEncoder::GifEncoder(double /*frames_per_second*/) : centiseconds_(0) {
  static_cast<void>(centiseconds_);  // Clang warns of a private field that is never read.
  throw InputError(giflib_is_missing);
}
void GifEncoder::add(const Image& /*frame*/) { throw InputError(giflib_is_missing); }
std::string GifEncoder::finish() { throw InputError(giflib_is_missing); }

}  // namespace rung

#endif

namespace rung {

GifEncoder::GifEncoder(GifEncoder&&) noexcept = default;
GifEncoder& GifEncoder::operator=(GifEncoder&&) noexcept = default;
GifEncoder::~GifEncoder() = default;

}  // namespace rung
