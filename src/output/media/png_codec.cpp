#include "output/media/png_codec.hpp"

#include "rung/error.hpp"

#if RUNG_HAS_PNG

#include <png.h>

#include "output/media/image_check.hpp"

namespace rung {

Image detail::decode_png(const EncodedImage& file) {
  Image image{.height = static_cast<std::size_t>(file.height),
              .width = static_cast<std::size_t>(file.width)};
  check_image_shape(image);
  image.pixels.resize(image.height * image.width * image.channels);
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_memory(&header, file.bytes.data(), file.bytes.size()) == 0) {
    throw InputError(header.message);
  }
  // `file` has its size from the first chunk, which in a damaged file may not be the header.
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

}  // namespace rung

#else

namespace rung {

constexpr const char* libpng_is_missing =
    "PNGs need libpng, which this rung was built without; install it (libpng-dev) and build rung "
    "again";

Image detail::decode_png(const EncodedImage& /*file*/) { throw InputError(libpng_is_missing); }

Value png(const Image& /*image*/) { throw InputError(libpng_is_missing); }

}  // namespace rung

#endif
