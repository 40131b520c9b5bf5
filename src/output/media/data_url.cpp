#include "output/media/data_url.hpp"

#include <png.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/endian/conversion.hpp>

#include "core/text/strings.hpp"
#include "output/media/image_check.hpp"

namespace rung {
namespace {

namespace base64 = boost::beast::detail::base64;

constexpr std::string_view png_prefix = "data:image/png;base64,";
constexpr std::string_view gif_prefix = "data:image/gif;base64,";

bool is_png_url(const Value& value) {
  return value.kind() == Value::Kind::Text && value.text().starts_with(png_prefix);
}

/// The bytes behind the prefix of a data URL.
detail::EncodedImage file_in(const std::string& url, std::string_view name) {
  const bool is_png = url.starts_with(png_prefix);
  std::string digits = url.substr(png_prefix.size());
  // The `base64` command wraps its lines.
  std::erase_if(digits, [](char c) { return c == '\n' || c == '\r' || c == '='; });
  detail::EncodedImage image{.format = is_png ? "png" : "gif",
                             .bytes = std::string(digits.size(), '\0')};
  const auto [written, read] = base64::decode(image.bytes.data(), digits.data(), digits.size());
  image.bytes.resize(written);
  if (read < digits.size() || written < 24 ||
      !image.bytes.starts_with(is_png ? "\x89PNG" : "GIF8")) {
    throw InputError("the result's " + detail::in_quotes(name) + " starts as the data URL of a " +
                     std::string(image.format) + " file, but does not hold one in base64");
  }
  const auto* const header = reinterpret_cast<const unsigned char*>(image.bytes.data());
  using namespace boost::endian;
  image.width = is_png ? load_big_s32(header + 16) : load_little_u16(header + 6);
  image.height = is_png ? load_big_s32(header + 20) : load_little_u16(header + 8);
  return image;
}

/// Transparent parts come out black.
Image pixels_of(const detail::EncodedImage& file) {
  Image image{.height = static_cast<std::size_t>(file.height),
              .width = static_cast<std::size_t>(file.width)};
  detail::check_image_shape(image);
  image.pixels.resize(image.height * image.width * image.channels);
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_memory(&header, file.bytes.data(), file.bytes.size()) == 0) {
    throw InputError(header.message);
  }
  // The size that was checked is that of the first chunk, which a damaged file need not go by.
  if (header.height != image.height || header.width != image.width) {
    png_image_free(&header);
    throw InputError("its first chunk is not its header");
  }
  header.format = PNG_FORMAT_RGB;
  if (png_image_finish_read(&header, nullptr, image.pixels.data(), 0, nullptr) == 0) {
    throw InputError(header.message);
  }
  return image;
}

detail::EncodedImage gif_of(const Value::List& png_urls, std::string_view name) {
  GifEncoder encoder;
  detail::EncodedImage film{.format = "gif"};
  for (std::size_t frame = 0; frame < png_urls.size(); ++frame) {
    const detail::EncodedImage file = file_in(png_urls[frame].text(), name);
    try {
      encoder.add(pixels_of(file));
    } catch (const InputError& error) {
      throw InputError("frame " + std::to_string(frame) + " of the result's " +
                       detail::in_quotes(name) + " cannot go into its GIF: " + error.what());
    }
    film.height = file.height;
    film.width = file.width;
  }
  film.bytes = encoder.finish();
  return film;
}

}  // namespace

Value detail::image_url(bool is_png, std::string_view bytes) {
  const std::string_view prefix = is_png ? png_prefix : gif_prefix;
  std::string url(prefix);
  url.resize(prefix.size() + base64::encoded_size(bytes.size()));
  base64::encode(&url[prefix.size()], bytes.data(), bytes.size());
  return url;
}

bool detail::is_image_url(const Value& value) {
  return value.kind() == Value::Kind::Text &&
         (value.text().starts_with(png_prefix) || value.text().starts_with(gif_prefix));
}

Value png(const Image& image) {
  detail::check_image(image);
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = static_cast<png_uint_32>(image.width);
  header.height = static_cast<png_uint_32>(image.height);
  header.format = image.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  // Room for pixels that do not compress, and for the chunks around them.
  png_alloc_size_t size = 2 * (image.pixels.size() + image.height) + 1024;
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) ==
      0) {
    throw Error(std::string("could not encode a PNG: ") + header.message);
  }
  bytes.resize(size);
  return detail::image_url(true, bytes);
}

Value gif(std::span<const Image> frames, double frames_per_second) {
  GifEncoder encoder(frames_per_second);
  for (const Image& frame : frames) {
    encoder.add(frame);
  }
  return detail::image_url(false, encoder.finish());
}

std::optional<detail::EncodedImage> detail::decode_data_url(const Value& value,
                                                            std::string_view name) {
  if (is_image_url(value)) {
    return file_in(value.text(), name);
  }
  if (value.kind() == Value::Kind::List && !value.items().empty() &&
      std::ranges::all_of(value.items(), is_png_url)) {
    return gif_of(value.items(), name);
  }
  return std::nullopt;
}

}  // namespace rung
