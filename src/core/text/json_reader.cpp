#include "core/text/json_reader.hpp"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t no_offset = std::string_view::npos;

bool is_json_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

bool ends_bare_word(char c) {
  return is_json_space(c) || std::string_view(R"(,:[]{}"/#)").find(c) != no_offset;
}

std::optional<double> non_finite_number(std::string_view word, JsonDialect dialect) {
  const bool may_be_one = dialect == JsonDialect::Printed
                              ? std::string_view("nNfFyY").find(word.back()) != no_offset
                              : word == "NaN" || word == "Infinity" || word == "-Infinity";
  return may_be_one ? parse_number<double>(word.substr(word.starts_with('+') ? 1 : 0))
                    : std::nullopt;
}

/// The text as strict JSON of the same length, in which each NaN or infinity is a 0. It also notes
/// the token of each key and value, since nlohmann's parser does not tell where they are.
class StrictJson {
 public:
  StrictJson(std::string_view source, JsonDialect dialect)
      : source_(source), dialect_(dialect), text_(source) {
    // The parser skips a byte order mark, so that must not count as a token.
    std::size_t at = source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    while (at < source.size()) {
      at = take_token(at);
    }
  }

  const std::string& text() const { return text_; }
  const std::vector<std::string_view>& tokens() const { return tokens_; }
  std::size_t unclosed_comment() const { return unclosed_comment_; }

 private:
  std::size_t take_token(std::size_t at) {
    const char c = source_[at];
    if (is_json_space(c)) {
      return at + 1;
    }
    if (const std::size_t end = end_of_comment(at); end != at) {
      text_.replace(at, end - at, end - at, ' ');
      return end;
    }
    if ((c == ']' || c == '}') && comma_ != no_offset && dialect_ == JsonDialect::HandWritten) {
      text_[comma_] = ' ';
    }
    comma_ = c == ',' && follows_value_ ? at : no_offset;
    follows_value_ = c != ',' && c != ':' && c != '[' && c != '{';
    if (c == ',' || c == ':' || c == ']' || c == '}') {
      return at + 1;
    }
    const std::string_view token = source_.substr(at, end_of_value(at) - at);
    tokens_.push_back(token);
    if (non_finite_number(token, dialect_)) {
      text_.replace(at, token.size(), token.size(), ' ');
      text_[at] = '0';
    }
    return at + token.size();
  }

  std::size_t end_of_comment(std::size_t at) {
    if (dialect_ != JsonDialect::HandWritten) {
      return at;
    }
    const std::string_view rest = source_.substr(at);
    if (rest.starts_with('#') || rest.starts_with("//")) {
      return std::min(source_.find('\n', at), source_.size());
    }
    if (!rest.starts_with("/*")) {
      return at;
    }
    const std::size_t end = source_.find("*/", at + 2);
    if (end == no_offset) {
      unclosed_comment_ = at;
      return source_.size();
    }
    return end + 2;
  }

  std::size_t end_of_value(std::size_t at) const {
    std::size_t end = at + 1;
    if (source_[at] == '"') {
      while (end < source_.size() && source_[end] != '"' && source_[end] != '\n') {
        end += source_[end] == '\\' ? 2U : 1U;
      }
      return std::min(end + 1, source_.size());
    }
    if (source_[at] != '[' && source_[at] != '{') {
      while (end < source_.size() && !ends_bare_word(source_[end])) {
        ++end;
      }
    }
    return end;
  }

  std::string_view source_;
  JsonDialect dialect_;
  std::string text_;
  std::vector<std::string_view> tokens_;
  std::size_t unclosed_comment_ = no_offset;
  /// Where the last token is, if it is a comma after a value.
  std::size_t comma_ = no_offset;
  bool follows_value_ = false;
};

/// nlohmann's message without its error id and its position.
std::string reason_in(std::string_view message) {
  const std::size_t dash = message.find(" - ");
  return valid_utf8(cut(message.substr(dash != no_offset ? dash + 3 : message.find(' ') + 1), 200));
}

/// Has the interface of `nlohmann::json_sax`, and pairs each event with its token.
class JsonSax {
 public:
  JsonSax(const StrictJson& strict, JsonDialect dialect, JsonHandler& handler)
      : tokens_(strict.tokens()), dialect_(dialect), handler_(handler) {}

  const std::optional<JsonSyntaxError>& error() const { return error_; }

  bool null() { return add({}); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) {
    if (const std::optional<double> real = non_finite_number(token(), dialect_)) {
      return add(*real);
    }
    return add(std::in_range<std::int64_t>(number) ? Value(number)
                                                   : Value(static_cast<double>(number)));
  }
  bool number_float(double number, const std::string& /*digits*/) { return add(number); }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool key(std::string& text) {
    handler_.on_key(std::move(text), token());
    return advance();
  }
  bool start_object(std::size_t /*size*/) { return open(Value::Kind::Map); }
  bool start_array(std::size_t /*size*/) { return open(Value::Kind::List); }
  bool end_object() { return end_array(); }
  bool end_array() {
    handler_.on_close();
    return true;
  }

  bool parse_error(std::size_t bytes_read, const std::string& /*token*/,
                   const std::exception& cause) {
    error_ = {.offset = bytes_read - 1, .reason = reason_in(cause.what())};
    return false;
  }

 private:
  /// Two values that touch, as in `1-2`, are one token; the parser refuses the second.
  std::string_view token() const { return tokens_[std::min(next_, tokens_.size() - 1)]; }

  bool advance() {
    ++next_;
    return true;
  }

  bool add(Value value) {
    handler_.on_scalar(std::move(value), token());
    return advance();
  }

  bool open(Value::Kind kind) {
    handler_.on_open(kind, token());
    return advance();
  }

  const std::vector<std::string_view>& tokens_;
  JsonDialect dialect_;
  JsonHandler& handler_;
  std::size_t next_ = 0;
  std::optional<JsonSyntaxError> error_;
};

}  // namespace

std::optional<JsonSyntaxError> read_json(std::string_view text, JsonDialect dialect,
                                         JsonHandler& handler) {
  // The parser would take it for the end, and ignore the rest.
  if (const std::size_t nul = text.find('\0'); nul != no_offset) {
    return JsonSyntaxError{.offset = nul, .reason = "it has a NUL byte"};
  }
  const StrictJson strict(text, dialect);
  if (strict.unclosed_comment() != no_offset) {
    return JsonSyntaxError{.offset = strict.unclosed_comment(),
                           .reason = "the comment is never closed"};
  }
  if (std::ranges::all_of(strict.text(), is_json_space)) {
    if (dialect == JsonDialect::HandWritten) {
      return std::nullopt;
    }
    // From 3.11.3 on, nlohmann's message for this is about streams.
    return JsonSyntaxError{.offset = text.size(), .reason = "unexpected end of input"};
  }
  JsonSax sax(strict, dialect, handler);
  nlohmann::json::sax_parse(strict.text(), &sax);
  return sax.error();
}

std::string with_nulls_for_non_finite(std::string_view text) {
  const StrictJson strict(text, JsonDialect::Printed);
  std::string rewritten;
  std::size_t copied = 0;
  for (const std::string_view token : strict.tokens()) {
    if (non_finite_number(token, JsonDialect::Printed)) {
      const auto start = static_cast<std::size_t>(token.begin() - text.begin());
      rewritten.append(text.substr(copied, start - copied)).append("null");
      copied = start + token.size();
    }
  }
  return rewritten.append(text.substr(copied));
}

}  // namespace rung::detail
