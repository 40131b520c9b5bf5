#include "rl/sampling/packed_array.hpp"

#include <fmt/core.h>
#include <lz4frame.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "core/text/base64.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t most_unpacked_bytes = std::size_t{1} << 30U;

[[noreturn]] void refuse_packed(const std::string& fault) {
  throw InputError(fmt::format(
      "a compressed column {}; have RLlib write it with output_compress_columns: []", fault));
}

std::string decompress(std::string_view frame) {
  LZ4F_dctx* made = nullptr;
  LZ4F_createDecompressionContext(&made, LZ4F_VERSION);
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context(
      made, LZ4F_freeDecompressionContext);
  std::string bytes;
  std::string block(std::size_t{1} << 16U, '\0');
  for (std::size_t more = 1; more != 0;) {
    std::size_t written = block.size();
    std::size_t read = frame.size();
    more = LZ4F_decompress(context.get(), block.data(), &written, frame.data(), &read, nullptr);
    if (LZ4F_isError(more) != 0 || (more != 0 && read + written == 0)) {
      refuse_packed("is not a whole LZ4 frame in base64");
    }
    frame.remove_prefix(read);
    bytes.append(block, 0, written);
    if (bytes.size() > most_unpacked_bytes) {
      throw InputError("a compressed column holds more than the limit of 1 GiB");
    }
  }
  return bytes;
}

/// Walks over a pickle of protocol 3 to 5, and keeps the array's type and its data.
class PickleScanner {
 public:
  explicit PickleScanner(std::string_view pickle) : rest_(pickle) {
    for (char code = take(1)[0]; code != '.'; code = take(1)[0]) {
      pass_over(code);
    }
  }

  std::string_view type;
  std::string_view data;

 private:
  void pass_over(char code) {
    const auto is_among = [code](std::string_view codes) {
      return codes.find(code) != std::string_view::npos;
    };
    if (is_among("\x8C"
                 "X")) {
      note_text(take_counted(code == 'X' ? 4 : 1));
    } else if (is_among("CB\x8E\x96")) {
      // The data is the last bytes object, of which there may be one more.
      const std::size_t long_count = code == 'B' ? 4 : 8;
      data = take_counted(code == 'C' ? 1 : long_count);
    } else if (code == 'c') {
      take(rest_.find('\n', rest_.find('\n') + 1));
      take(1);
    } else if (is_among("\x80Khq")) {
      take(1);
    } else if (code == 'M') {
      take(2);
    } else if (is_among("Jjr")) {
      take(4);
    } else if (code == '\x95') {
      take(8);
    } else if (!is_among("()tNRb\x85\x86\x87\x88\x89\x93\x94\x98")) {
      refuse_packed("is not a pickled array of numbers");
    }
    // The flag for Fortran's order stands right before the data.
    if (code == '\x88' && rest_.find_first_of("CB") == 0) {
      refuse_packed("is in Fortran's order");
    }
  }

  void note_text(std::string_view text) {
    if (text == ">" || text == "F") {
      refuse_packed("is big-endian, or in Fortran's order");
    }
    type = text.size() == 2 ? text : type;
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) {
      refuse_packed("is cut short");
    }
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::string_view take_counted(std::size_t count_bytes) {
    std::uint64_t count = 0;
    std::memcpy(&count, take(count_bytes).data(), count_bytes);
    return take(count);
  }

  std::string_view rest_;
};

template <class T>
std::vector<float> numbers_in(std::string_view data) {
  std::vector<float> numbers(data.size() / sizeof(T));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    T number{};
    std::memcpy(&number, &data[i * sizeof(T)], sizeof(T));
    numbers[i] = static_cast<float>(number);
  }
  return numbers;
}

}  // namespace

std::string pack_array(std::span<const std::uint8_t> bytes, std::span<const std::size_t> shape) {
  // numpy.ndarray(shape, "u1", bytes)
  std::string pickle(
      "\x80\x03"
      "cnumpy\nndarray\n("sv);
  const auto add_count = [&](char code, std::size_t count) {
    const auto number = static_cast<std::uint32_t>(count);
    pickle.append(1, code).append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  for (const std::size_t side : shape) {
    add_count('J', side);
  }
  pickle += 't';
  add_count('X', 2);
  pickle += "u1";
  add_count('B', bytes.size());
  pickle.append(bytes.begin(), bytes.end()).append("\x87R.");

  std::string frame(LZ4F_compressFrameBound(pickle.size(), nullptr), '\0');
  frame.resize(
      LZ4F_compressFrame(frame.data(), frame.size(), pickle.data(), pickle.size(), nullptr));
  return rung::detail::to_base64(frame);
}

std::vector<float> unpack_array(std::string_view packed) {
  const std::string pickle = decompress(rung::detail::from_base64(packed).value_or(""));
  const PickleScanner array(pickle);
  if (array.type == "u1" || array.type == "b1") {
    return numbers_in<std::uint8_t>(array.data);
  }
  if (array.type == "f4" || array.type == "f8") {
    return array.type == "f4" ? numbers_in<float>(array.data) : numbers_in<double>(array.data);
  }
  if (array.type != "i4" && array.type != "i8") {
    refuse_packed("is not of bytes, or of numbers of 32 or 64 bits");
  }
  return array.type == "i4" ? numbers_in<std::int32_t>(array.data)
                            : numbers_in<std::int64_t>(array.data);
}

}  // namespace rung::rl::detail
