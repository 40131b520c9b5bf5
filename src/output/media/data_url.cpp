#include "output/media/data_url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "core/text/base64.hpp"
#include "output/media/png_codec.hpp"
#include "rung/error.hpp"
#include "rung/image.hpp"

namespace rung {
namespace {

#if RUNG_HAS_PNG && RUNG_HAS_GIF
constexpr bool can_join_frames = true;
#else
constexpr bool can_join_frames = false;
#endif

constexpr std::string_view png_prefix = "data:image/png;base64,";
constexpr std::string_view gif_prefix = "data:image/gif;base64,";

bool is_png_url(const Value& value) {
  return value.kind() == Value::Kind::Text && value.text().starts_with(png_prefix);
}

bool is_list_of_pngs(const Value& value) {
  return value.kind() == Value::Kind::List && !value.items().empty() &&
         std::ranges::all_of(value.items(), is_png_url);
}

/// The bytes behind the prefix of a data URL.
detail::EncodedImage file_in(const std::string& url, std::string_view name) {
  const bool is_png = url.starts_with(png_prefix);
  detail::EncodedImage image{
      .format = is_png ? "png" : "gif",
      .bytes = detail::from_base64(std::string_view(url).substr(png_prefix.size())).value_or("")};
  if (image.bytes.size() < 24 || !image.bytes.starts_with(is_png ? "\x89PNG" : "GIF8")) {
    throw InputError(fmt::format(
        "the result's '{}' starts as the data URL of a {} file, but does not hold one in base64",
        name, image.format));
  }
  const auto* const header = reinterpret_cast<const unsigned char*>(image.bytes.data());
  using namespace boost::endian;
  image.width = is_png ? load_big_s32(header + 16) : load_little_u16(header + 6);
  image.height = is_png ? load_big_s32(header + 20) : load_little_u16(header + 8);
  return image;
}

detail::EncodedImage gif_of(const Value::List& png_urls, std::string_view name) {
  GifEncoder encoder;
  detail::EncodedImage film{.format = "gif"};
  for (std::size_t frame = 0; frame < png_urls.size(); ++frame) {
    const detail::EncodedImage file = file_in(png_urls[frame].text(), name);
    try {
      encoder.add(detail::decode_png(file));
    } catch (const InputError& error) {
      throw InputError(fmt::format("frame {} of the result's '{}' cannot go into its GIF: {}",
                                   frame, name, error.what()));
    }
    film.height = file.height;
    film.width = file.width;
  }
  film.bytes = encoder.finish();
  return film;
}

}  // namespace

Value detail::image_url(bool is_png, std::string_view bytes) {
  return std::string(is_png ? png_prefix : gif_prefix) + to_base64(bytes);
}

bool detail::is_image_url(const Value& value) {
  return value.kind() == Value::Kind::Text &&
         (value.text().starts_with(png_prefix) || value.text().starts_with(gif_prefix));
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
  if (can_join_frames && is_list_of_pngs(value)) {
    return gif_of(value.items(), name);
  }
  return std::nullopt;
}

std::optional<std::string> detail::unjoined_frames_warning(std::span<const Field> fields) {
  if (can_join_frames) {
    return std::nullopt;
  }
  const auto frames = std::ranges::find_if(fields, is_list_of_pngs, &Field::value);
  if (frames == fields.end()) {
    return std::nullopt;
  }
  return fmt::format(
      "the PNGs in '{}' stay in the result as they are, since a GIF of them needs libpng and "
      "giflib; install both (libpng-dev and libgif-dev) and build rung again",
      frames->key);
}

}  // namespace rung
