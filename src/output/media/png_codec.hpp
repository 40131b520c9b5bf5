#pragma once

#include "output/media/data_url.hpp"
#include "rung/image.hpp"

namespace rung::detail {

/// Transparent parts come out black. Throws `InputError` for a damaged file, and without libpng.
Image decode_png(const EncodedImage& file);

}  // namespace rung::detail
