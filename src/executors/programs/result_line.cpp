#include "executors/programs/result_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/base/paths.hpp"
#include "core/text/json_reader.hpp"
#include "core/text/strings.hpp"
#include "executors/programs/stray_bytes.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

// Nested keys are flattened to paths, which repeats each one, so their number and length are bound.
constexpr std::size_t max_keys = 10'000;
constexpr std::size_t max_key_path_bytes = 1024;

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown = valid_utf8(cut(text, longest));
  std::ranges::replace_if(shown, [](char c) { return static_cast<unsigned char>(c) < 0x20; }, '?');
  return text.size() > longest ? shown + "..." : shown;
}

/// Throws `InputError` for JSON that makes no result.
class ResultBuilder final : public JsonHandler {
 public:
  Result take() { return std::move(result_); }

  void on_scalar(Value value, std::string_view /*token*/) override {
    if (value.kind() == Value::Kind::Text) {
      std::string bytes = reveal_stray_bytes(value.text());
      const bool is_path = levels_.size() == 1 && levels_.back().key == checkpoint_key;
      value = is_path ? std::move(bytes) : valid_utf8(bytes);
    }
    add(std::move(value));
  }

  void on_key(std::string key, std::string_view /*token*/) override {
    Level& level = levels_.back();
    level.key = valid_utf8(reveal_stray_bytes(std::move(key)));
    if (++keys_ > max_keys) {
      throw InputError(fmt::format("it has more than {} keys", max_keys));
    }
    if (level.path_bytes + level.key.size() > max_key_path_bytes) {
      throw InputError(
          fmt::format("a key, with those above it, is longer than {} bytes", max_key_path_bytes));
    }
  }

  void on_open(Value::Kind kind, std::string_view /*token*/) override {
    const bool is_map = kind == Value::Kind::Map;
    if (levels_.empty() && !is_map) {
      refuse_other_than_object();
    }
    if (std::ssize(levels_) == max_depth) {
      throw InputError(fmt::format("it is nested more than {} deep", max_depth));
    }
    const std::size_t path_bytes =
        levels_.empty() ? 0 : levels_.back().path_bytes + levels_.back().key.size() + 1;
    levels_.push_back({.is_map = is_map, .path_bytes = path_bytes});
  }

  void on_close() override {
    Level level = std::move(levels_.back());
    levels_.pop_back();
    if (!levels_.empty()) {
      add(level.is_map ? Value::map(std::move(level.fields.edit()))
                       : Value::list(std::move(level.items)));
      return;
    }
    for (Field& field : level.fields.edit()) {
      result_.set(std::move(field.key), std::move(field.value));
    }
  }

 private:
  /// A list or a map that is still open.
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

  void add(Value value) {
    if (levels_.empty()) {
      refuse_other_than_object();
    }
    Level& level = levels_.back();
    if (level.is_map) {
      level.fields.set(std::move(level.key), std::move(value));
    } else {
      level.items.push_back(std::move(value));
    }
  }

  std::size_t keys_ = 0;
  std::vector<Level> levels_;
  Result result_;
};

Result parse_object(std::string_view json) {
  ResultBuilder builder;
  if (const auto error = read_json(hide_stray_bytes(json), JsonDialect::Printed, builder)) {
    throw InputError(excerpt(error->reason));
  }
  return builder.take();
}

}  // namespace

Result parse_result_line(std::string_view line) {
  const bool is_too_long = line.size() > max_result_line_bytes;
  line = line.substr(line.find(result_line_start));
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  try {
    if (is_too_long) {
      throw InputError(fmt::format("it is longer than {} MiB; write large data into RUNG_TRIAL_DIR",
                                   max_result_line_bytes >> 20U));
    }
    return parse_object(line.substr(result_line_start.size()));
  } catch (const InputError& why) {
    throw InputError(
        fmt::format("the program printed a malformed result, '{}': {}", excerpt(line), why.what()));
  }
}

}  // namespace rung::detail
