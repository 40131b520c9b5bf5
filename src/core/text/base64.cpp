#include "core/text/base64.hpp"

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace rung::detail {

namespace dataflow = boost::archive::iterators;

std::string to_base64(std::string_view bytes) {
  using Encoder = dataflow::base64_from_binary<dataflow::transform_width<const char*, 6, 8>>;
  std::string digits((bytes.size() + 2) / 3 * 4, '=');
  std::copy(Encoder(bytes.begin()), Encoder(bytes.end()), digits.begin());
  return digits;
}

std::optional<std::string> from_base64(std::string_view text) {
  using Decoder = dataflow::transform_width<dataflow::binary_from_base64<const char*>, 8, 6>;
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '\n' || c == '\r' || c == '='; });
  std::string bytes(digits.size() * 3 / 4, '\0');
  try {
    std::copy_n(Decoder(digits.c_str()), bytes.size(), bytes.begin());
  } catch (const dataflow::dataflow_exception&) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace rung::detail
