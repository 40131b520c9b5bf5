#pragma once

#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace rung::detail {

template <std::unsigned_integral T>
void append_little_endian(std::string& out, T number) {
  const auto bytes =
      std::bit_cast<std::array<char, sizeof(T)>>(boost::endian::native_to_little(number));
  out.append(bytes.data(), bytes.size());
}

/// Appends fields in the protocol buffers wire format. Field numbers must be below 16.
class ProtoWriter {
 public:
  explicit ProtoWriter(std::string& out) : out_(out) {}

  void integer(int field, std::int64_t number) {
    key(field, Wire::Varint);
    varint(out_, static_cast<std::uint64_t>(number));
  }

  void real32(int field, float number) {
    key(field, Wire::Fixed32);
    append_little_endian(out_, std::bit_cast<std::uint32_t>(number));
  }

  void real64(int field, double number) {
    key(field, Wire::Fixed64);
    packed(number);
  }

  /// One item of a repeated `double`, inside `nested`.
  void packed(double number) { append_little_endian(out_, std::bit_cast<std::uint64_t>(number)); }

  /// The two parts joined, which for a `string` field must be valid UTF-8.
  void text(int field, std::string_view head, std::string_view tail = {}) {
    key(field, Wire::Sized);
    varint(out_, head.size() + tail.size());
    out_.append(head).append(tail);
  }

  /// A field that holds whatever `write` appends.
  void nested(int field, const std::invocable auto& write) {
    key(field, Wire::Sized);
    out_ += '\0';
    const std::size_t start = out_.size();
    write();
    const std::size_t size = out_.size() - start;
    if (size < more) {
      out_[start - 1] = static_cast<char>(size);
    } else {
      std::string digits;
      varint(digits, size);
      out_.replace(start - 1, 1, digits);
    }
  }

 private:
  enum class Wire : std::uint8_t { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };

  /// The bit of a varint's byte which says that another follows.
  static constexpr std::uint64_t more = 0x80;

  static void varint(std::string& out, std::uint64_t number) {
    for (; number >= more; number >>= 7U) {
      out += static_cast<char>(number | more);
    }
    out += static_cast<char>(number);
  }

  void key(int field, Wire wire) {
    out_ += static_cast<char>((field * 8) + static_cast<int>(wire));
  }

  std::string& out_;
};

}  // namespace rung::detail
