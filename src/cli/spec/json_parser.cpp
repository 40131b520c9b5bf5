#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/spec/parsers.hpp"
#include "cli/spec/plain_scalar.hpp"

namespace rung::spec {
namespace {

/// Turns the text into strict JSON of the same length, and notes where each key and value begins,
/// which nlohmann's parser does not tell.
class StrictJson {
 public:
  struct Start {
    std::size_t offset = 0;
    std::size_t length = 0;
  };

  explicit StrictJson(const SourceText& source) : source_(source), text_(source.text()) {
    for (std::size_t at = 0; at < text_.size();) {
      at = take_token(at);
    }
  }

  const std::string& text() const { return text_; }
  const std::vector<Start>& starts() const { return starts_; }

 private:
  static constexpr std::size_t none = std::string::npos;

  std::size_t take_token(std::size_t at) {
    const char c = text_[at];
    if (c == ' ' || c == '\t' || c == '\n') {
      return at + 1;
    }
    if (const std::size_t end = end_of_comment(at); end != at) {
      text_.replace(at, end - at, end - at, ' ');
      return end;
    }
    if ((c == ']' || c == '}') && comma_ != none) {
      text_[comma_] = ' ';
    }
    comma_ = c == ',' && follows_value_ ? at : none;
    follows_value_ = c != ',' && c != ':' && c != '[' && c != '{';
    if (c == ',' || c == ':' || c == ']' || c == '}') {
      return at + 1;
    }
    const std::size_t length = end_of_value(at) - at;
    starts_.push_back({.offset = at, .length = length});
    const std::string_view word = std::string_view(text_).substr(at, length);
    if (word == "NaN" || word == "Infinity" || word == "-Infinity") {
      text_.replace(at, length, "0" + std::string(length - 1, ' '));
    }
    return at + length;
  }

  std::size_t end_of_comment(std::size_t at) const {
    const std::string_view rest = std::string_view(text_).substr(at);
    if (rest.starts_with('#') || rest.starts_with("//")) {
      return std::min(text_.find('\n', at), text_.size());
    }
    if (!rest.starts_with("/*")) {
      return at;
    }
    const std::size_t end = text_.find("*/", at + 2);
    if (end == none) {
      source_.refuse_at(at, "this is not valid JSON: the comment is never closed");
    }
    return end + 2;
  }

  std::size_t end_of_value(std::size_t at) const {
    if (text_[at] == '[' || text_[at] == '{') {
      return at + 1;
    }
    if (text_[at] != '"') {
      return std::min(text_.find_first_of(" \t\n,:[]{}\"/#", at + 1), text_.size());
    }
    std::size_t end = at + 1;
    while (end < text_.size() && text_[end] != '"' && text_[end] != '\n') {
      end += text_[end] == '\\' ? 2U : 1U;
    }
    return std::min(end + 1, text_.size());
  }

  const SourceText& source_;
  std::string text_;
  std::vector<Start> starts_;
  /// The last token, if it is a comma after a value.
  std::size_t comma_ = none;
  bool follows_value_ = false;
};

/// The cause in one of nlohmann's messages, without its code, position and excerpt.
std::string json_cause(std::string_view message) {
  if (message.find("U+000A") != std::string_view::npos &&
      message.find("invalid string: control") != std::string_view::npos) {
    return "the quote is never closed";
  }
  if (message.find("invalid literal") != std::string_view::npos) {
    return "text needs double quotes, and the only bare words are true, false and null";
  }
  message = message.substr(0, message.find("; last read"));
  const std::size_t dash = message.find(" - ");
  return std::string(
      message.substr(dash != std::string_view::npos ? dash + 3 : message.find(' ') + 1, 200));
}

/// The interface of `nlohmann::json_sax`.
class JsonEvents {
 public:
  JsonEvents(const SourceText& source, const StrictJson& strict, Outline& outline)
      : source_(source), strict_(strict), outline_(outline) {}

  bool null() { return add_bare_word(); }
  bool boolean(bool /*flag*/) { return add_bare_word(); }
  bool number_integer(std::int64_t /*number*/) { return add_bare_word(); }
  bool number_unsigned(std::uint64_t /*number*/) { return add_bare_word(); }
  bool number_float(double number, const std::string& spelling) { return add(number, spelling); }
  bool string(const std::string& text) { return add(text, text); }
  bool key(const std::string& text) { return add(text, text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(std::size_t /*size*/) { return open(Value::Kind::Map); }
  bool start_array(std::size_t /*size*/) { return open(Value::Kind::List); }
  bool end_object() { return end_array(); }
  bool end_array() {
    outline_.close();
    return true;
  }

  bool parse_error(std::size_t bytes_read, const std::string& /*token*/,
                   const std::exception& error) const {
    source_.refuse_at(bytes_read - 1, "this is not valid JSON: " + json_cause(error.what()));
  }

 private:
  /// Moves on to the next key or value, and gives it as it was written.
  std::string_view advance() {
    const std::string_view text = source_.text();
    // Two values that touch, as in `1-2`, have one start; the parser refuses the second.
    const StrictJson::Start start =
        strict_.starts()[std::min(next_++, strict_.starts().size() - 1)];
    line_ +=
        static_cast<int>(std::ranges::count(text.substr(offset_, start.offset - offset_), '\n'));
    offset_ = start.offset;
    return text.substr(start.offset, start.length);
  }

  bool add_bare_word() {
    const std::string_view word = advance();
    Item item = plain_scalar(std::string(word), source_.place(line_));
    item.is_plain = false;
    outline_.add_scalar(std::move(item));
    return true;
  }

  bool add(const Value& value, const std::string& spelling) {
    advance();
    outline_.add_scalar({.kind = value.kind(),
                         .place = source_.place(line_),
                         .scalar = value,
                         .spelling = spelling});
    return true;
  }

  bool open(Value::Kind kind) {
    advance();
    outline_.open(kind, source_.place(line_));
    return true;
  }

  const SourceText& source_;
  const StrictJson& strict_;
  Outline& outline_;
  std::size_t next_ = 0;
  std::size_t offset_ = 0;
  int line_ = 1;
};

}  // namespace

Outline parse_json(const SourceText& source) {
  const StrictJson strict(source);
  Outline outline;
  if (strict.text().find_first_not_of(" \t\n") != std::string::npos) {
    JsonEvents events(source, strict, outline);
    nlohmann::json::sax_parse(strict.text(), &events);
  }
  return outline;
}

}  // namespace rung::spec
