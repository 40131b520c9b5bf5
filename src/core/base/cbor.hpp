#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

/// Appends CBOR (RFC 8949). nlohmann's writer would need a tree to be built for every report.
class CborWriter {
 public:
  explicit CborWriter(std::string& out) : out_(out) {}

  void null();
  void boolean(bool flag);
  void integer(std::int64_t number);
  void real(double number);
  void text(std::string_view text);
  /// The items follow.
  void list(std::size_t size);
  void value(const Value& value);

 private:
  void head(unsigned major_type, std::uint64_t argument);
  void big_endian(std::uint64_t number, unsigned bytes);

  std::string& out_;
};

/// Throws `InputError` if the bytes are not one value.
Value read_cbor(std::string_view bytes);

}  // namespace rung::detail
