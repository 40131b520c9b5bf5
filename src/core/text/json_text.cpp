#include "core/text/json_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>

#include "core/text/strings.hpp"
#include "core/text/unicode_text.hpp"

namespace rung::detail {
namespace {

bool needs_care(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte < 0x20 || byte >= 0x80 || c == '"' || c == '\\';
}

constexpr std::string_view hex = "0123456789abcdef";

void append_escaped(std::string& out, char c) {
  const auto byte = static_cast<unsigned char>(c);
  if (c == '"' || c == '\\') {
    out += {'\\', c};
  } else if (c == '\n') {
    out += "\\n";
  } else if (byte < 0x20) {
    out += {'\\', 'u', '0', '0', hex[byte / 16U], hex[byte % 16U]};
  } else {
    out += c;
  }
}

void append_path(std::string& out, std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    append_escaped(escaped, c);
  }
  out += '"';
  out += replace_stray_bytes(escaped, [](std::string& text, unsigned char byte) {
    text += {'\\', 'u', 'd', 'c', hex[byte / 16U], hex[byte % 16U]};
  });
  out += '"';
}

class JsonWriter {
 public:
  JsonWriter(std::string& out, JsonStyle style) : out_(out), style_(style) {}

  void write(const Value& value) {
    switch (value.kind()) {
      case Value::Kind::Null: out_ += "null"; break;
      case Value::Kind::Bool: out_ += value.as<bool>() ? "true" : "false"; break;
      case Value::Kind::Integer: append_integer(out_, value.as<std::int64_t>()); break;
      case Value::Kind::Real: write_real(value.as<double>()); break;
      case Value::Kind::Text:
        (style_.escape_stray_bytes ? append_path : append_json_text)(out_, value.text());
        break;
      case Value::Kind::List: write_all('[', value.items(), ']'); break;
      case Value::Kind::Map: write_all('{', value.fields(), '}'); break;
    }
  }

 private:
  void write(const Field& field) {
    append_json_text(out_, field.key);
    out_ += ": ";
    write(field.value);
  }

  void write_real(double number) {
    const std::string_view quote = style_.quote_non_finite && !std::isfinite(number) ? "\"" : "";
    out_ += quote;
    append_real(out_, number);
    out_ += quote;
  }

  template <class Items>
  void write_all(char open, const Items& items, char close) {
    out_ += open;
    ++depth_;
    for (const auto& item : items) {
      if (&item != items.data()) {
        out_ += style_.indent > 0 ? "," : ", ";
      }
      break_line();
      write(item);
    }
    --depth_;
    if (!items.empty()) {
      break_line();
    }
    out_ += close;
  }

  void break_line() {
    if (style_.indent > 0) {
      out_ += '\n';
      out_.append(depth_ * static_cast<std::size_t>(style_.indent), ' ');
    }
  }

  std::string& out_;
  JsonStyle style_;
  std::size_t depth_ = 0;
};

}  // namespace

void append_json(std::string& out, const Value& value, JsonStyle style) {
  JsonWriter(out, style).write(value);
}

void append_json_text(std::string& out, std::string_view text) {
  out += '"';
  if (std::ranges::none_of(text, needs_care)) {
    out += text;
  } else {
    for (const char c : valid_utf8(text)) {
      append_escaped(out, c);
    }
  }
  out += '"';
}

void append_integer(std::string& out, std::int64_t number) {
  std::array<char, 24> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void append_real(std::string& out, double number) {
  if (std::isnan(number)) {
    out += "NaN";
  } else if (std::isinf(number)) {
    out += number > 0 ? "Infinity" : "-Infinity";
  } else {
    std::array<char, 32> digits{};
    const std::string_view text(digits.data(),
                                std::to_chars(digits.begin(), digits.end(), number).ptr);
    out += text;
    if (std::ranges::none_of(text, [](char c) { return c == '.' || c == 'e'; })) {
      out += ".0";
    }
  }
}

}  // namespace rung::detail
