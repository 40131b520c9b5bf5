#include "executors/programs/result_line.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "core/base/paths.hpp"
#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"
#include "executors/programs/stray_bytes.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

// Flattening repeats a key for all that is under it.
constexpr std::size_t max_keys = 10'000;
constexpr std::size_t max_key_path_bytes = 1024;

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown = valid_utf8(cut(text, longest));
  std::ranges::replace_if(shown, [](char c) { return static_cast<unsigned char>(c) < 0x20; }, '?');
  return text.size() > longest ? shown + "..." : shown;
}

/// JSON has no NaN or infinity, so the parser is shown `null` for each.
struct StrictJson {
  std::string text;
  /// What each `null` in the text stands for.
  std::vector<Value> nulls;
};

/// The length of the string or the bare word that `text` starts with, or 1 for anything else.
std::size_t token_length(std::string_view text) {
  const auto is_in_word = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '+' || c == '.';
  };
  std::size_t length = 1;
  if (text.front() == '"') {
    while (length < text.size() && text[length] != '"') {
      length += text[length] == '\\' ? 2U : 1U;
    }
    return std::min(length + 1, text.size());
  }
  while (is_in_word(text.front()) && length < text.size() && is_in_word(text[length])) {
    ++length;
  }
  return length;
}

/// `NaN` and `Infinity` as Python writes them, `nan` and `inf` as printf does, with any sign.
std::optional<double> non_finite(std::string_view word) {
  if (std::string_view("nNfFyY").find(word.back()) == std::string_view::npos) {
    return std::nullopt;
  }
  word.remove_prefix(word.starts_with('+') ? 1 : 0);
  return parse_number<double>(word);
}

StrictJson make_strict(std::string_view text) {
  StrictJson strict;
  strict.text.reserve(text.size());
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    const std::optional<double> number = non_finite(token);
    if (number || token == "null") {
      strict.nulls.push_back(number ? Value(*number) : Value());
    }
    strict.text += number ? "null" : token;
  }
  return strict;
}

/// Hears from nlohmann's parser, and throws `InputError` for what makes no result.
class ResultBuilder {
 public:
  explicit ResultBuilder(std::vector<Value> nulls) : nulls_(std::move(nulls)) {}

  Result take() { return std::move(result_); }

  // The parser also finds a `null` at the start of a longer word, and fails only after it.
  bool null() { return add(next_null_ < nulls_.size() ? nulls_[next_null_++] : Value()); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) {
    return add(std::in_range<std::int64_t>(number) ? Value(number)
                                                   : Value(static_cast<double>(number)));
  }
  bool number_float(double number, const std::string& /*digits*/) { return add(number); }
  bool string(std::string& text) {
    std::string bytes = reveal_stray_bytes(std::move(text));
    const bool is_path = levels_.size() == 1 && levels_.back().key == checkpoint_key;
    return add(is_path ? std::move(bytes) : valid_utf8(bytes));
  }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(std::size_t /*size*/) { return open(true); }
  bool start_array(std::size_t /*size*/) { return open(false); }

  bool key(std::string& name) {
    Level& level = levels_.back();
    level.key = valid_utf8(reveal_stray_bytes(std::move(name)));
    if (++keys_ > max_keys) {
      throw InputError("it has more than " + std::to_string(max_keys) + " keys");
    }
    if (level.path_bytes + level.key.size() > max_key_path_bytes) {
      throw InputError("a key, with those above it, is longer than " +
                       std::to_string(max_key_path_bytes) + " bytes");
    }
    return true;
  }

  bool end_object() {
    Value::Map fields = std::move(levels_.back().fields.edit());
    levels_.pop_back();
    if (!levels_.empty()) {
      return add(Value::map(std::move(fields)));
    }
    for (Field& field : fields) {
      result_.set(std::move(field.key), std::move(field.value));
    }
    return true;
  }

  bool end_array() {
    Value::List items = std::move(levels_.back().items);
    levels_.pop_back();
    return add(Value::list(std::move(items)));
  }

  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const nlohmann::json::exception& error) {
    // What comes before the reason is an id, and a column that `make_strict` may have shifted.
    const std::string_view message = error.what();
    const std::size_t dash = message.find(" - ");
    throw InputError(excerpt(
        message.substr(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2)));
  }

 private:
  struct Level {
    bool is_map = false;
    std::size_t path_bytes = 0;
    std::string key = {};
    FieldList fields = {};
    Value::List items = {};
  };

  [[noreturn]] static void refuse_other_than_object() {
    throw InputError(R"(it needs a JSON object, as in RUNG {"loss": 0.3})");
  }

  bool open(bool is_map) {
    if (levels_.empty() && !is_map) {
      refuse_other_than_object();
    }
    if (std::ssize(levels_) == max_depth) {
      throw InputError("it is nested more than " + std::to_string(max_depth) + " deep");
    }
    const std::size_t path_bytes =
        levels_.empty() ? 0 : levels_.back().path_bytes + levels_.back().key.size() + 1;
    levels_.push_back({.is_map = is_map, .path_bytes = path_bytes});
    return true;
  }

  bool add(Value value) {
    if (levels_.empty()) {
      refuse_other_than_object();
    }
    Level& level = levels_.back();
    if (!level.is_map) {
      level.items.push_back(std::move(value));
    } else {
      level.fields.set(std::move(level.key), std::move(value));
    }
    return true;
  }

  std::vector<Value> nulls_;
  std::size_t next_null_ = 0;
  std::size_t keys_ = 0;
  std::vector<Level> levels_;
  Result result_;
};

Result parse_object(std::string_view json) {
  // The parser would take it for the end, and pass over the rest.
  if (json.find('\0') != std::string_view::npos) {
    throw InputError("it has a NUL byte");
  }
  StrictJson strict = make_strict(hide_stray_bytes(json));
  ResultBuilder builder(std::move(strict.nulls));
  nlohmann::json::sax_parse(strict.text, &builder);
  return builder.take();
}

}  // namespace

Result parse_result_line(std::string_view line) {
  const bool is_too_long = line.size() > max_result_line_bytes;
  line = line.substr(line.find(result_line_start));
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  try {
    if (is_too_long) {
      throw InputError("it is longer than " + std::to_string(max_result_line_bytes >> 20U) +
                       " MiB; write large data into RUNG_TRIAL_DIR");
    }
    return parse_object(line.substr(result_line_start.size()));
  } catch (const InputError& why) {
    throw InputError("the program printed a malformed result, " + in_quotes(excerpt(line)) + ": " +
                     why.what());
  }
}

}  // namespace rung::detail
