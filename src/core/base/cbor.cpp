#include "core/base/cbor.hpp"

#include <array>
#include <bit>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "rung/error.hpp"

namespace rung::detail {
namespace {

enum MajorType : unsigned { Unsigned = 0, Negative = 1, Text = 3, Array = 4, Map = 5 };

/// Receives the items from nlohmann's parser.
class ValueBuilder {
 public:
  using Json = nlohmann::json;

  bool null() { return add({}); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) { return add(number); }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(Json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& key) { return add(std::move(key)); }

  bool start_array(std::size_t /*size*/) {
    starts_.push_back(items_.size());
    return starts_.size() <= max_nesting;
  }
  bool start_object(std::size_t size) { return start_array(size); }

  bool end_array() {
    const auto first = items_.begin() + static_cast<std::ptrdiff_t>(starts_.back());
    return close(
        Value::list({std::make_move_iterator(first), std::make_move_iterator(items_.end())}));
  }

  bool end_object() {
    Value::Map fields;
    fields.reserve((items_.size() - starts_.back()) / 2);
    for (std::size_t i = starts_.back(); i + 1 < items_.size(); i += 2) {
      fields.emplace_back(items_[i].text(), std::move(items_[i + 1]));
    }
    return close(Value::map(std::move(fields)));
  }

  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    return false;
  }

  Value take() { return std::move(items_.back()); }

 private:
  /// Far above what rung writes. The parser recurses, so damage must not choose the depth.
  static constexpr std::size_t max_nesting = 512;

  bool add(Value value) {
    items_.push_back(std::move(value));
    return true;
  }

  bool close(Value container) {
    items_.resize(starts_.back());
    starts_.pop_back();
    return add(std::move(container));
  }

  std::vector<Value> items_;
  std::vector<std::size_t> starts_;
};

}  // namespace

void CborWriter::big_endian(std::uint64_t number, unsigned bytes) {
  std::array<char, 8> digits{};
  for (unsigned i = 0; i < bytes; ++i) {
    digits.at(i) = static_cast<char>(number >> (8 * (bytes - 1 - i)));
  }
  out_.append(digits.data(), bytes);
}

void CborWriter::head(unsigned major_type, std::uint64_t argument) {
  constexpr unsigned first_sized = 24;
  if (argument < first_sized) {
    out_ += static_cast<char>((major_type << 5U) | argument);
    return;
  }
  const unsigned bytes = std::bit_ceil((static_cast<unsigned>(std::bit_width(argument)) + 7) / 8);
  out_ += static_cast<char>((major_type << 5U) |
                            (first_sized + static_cast<unsigned>(std::countr_zero(bytes))));
  big_endian(argument, bytes);
}

void CborWriter::null() { out_ += '\xf6'; }

void CborWriter::boolean(bool flag) { out_ += flag ? '\xf5' : '\xf4'; }

void CborWriter::integer(std::int64_t number) {
  if (number >= 0) {
    head(Unsigned, static_cast<std::uint64_t>(number));
  } else {
    head(Negative, static_cast<std::uint64_t>(-1 - number));
  }
}

void CborWriter::real(double number) {
  out_ += '\xfb';
  big_endian(std::bit_cast<std::uint64_t>(number), sizeof(number));
}

void CborWriter::text(std::string_view text) {
  head(Text, text.size());
  out_ += text;
}

void CborWriter::list(std::size_t size) { head(Array, size); }

void CborWriter::value(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null: null(); break;
    case Value::Kind::Bool: boolean(value.as<bool>()); break;
    case Value::Kind::Integer: integer(value.as<std::int64_t>()); break;
    case Value::Kind::Real: real(value.as<double>()); break;
    case Value::Kind::Text: text(value.text()); break;
    case Value::Kind::List:
      list(value.items().size());
      for (const Value& item : value.items()) {
        this->value(item);
      }
      break;
    case Value::Kind::Map:
      head(Map, value.fields().size());
      for (const Field& field : value.fields()) {
        text(field.key);
        this->value(field.value);
      }
      break;
  }
}

Value read_cbor(std::string_view bytes) {
  ValueBuilder builder;
  if (!nlohmann::json::sax_parse(bytes, &builder, nlohmann::json::input_format_t::cbor)) {
    throw InputError("it is not valid CBOR");
  }
  return builder.take();
}

}  // namespace rung::detail
