// Only yaml-cpp's events are used. Its own tree keeps the first of equal keys, ignores merge keys,
// and takes cycles and any amount of alias expansion.

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "cli/spec/limits.hpp"
#include "cli/spec/other_tuners.hpp"
#include "cli/spec/parsers.hpp"
#include "cli/spec/plain_scalar.hpp"
#include "cli/spec/yaml_errors.hpp"
#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

constexpr std::string_view standard_tag_prefix = "tag:yaml.org,2002:";

std::string tag_as_written(const std::string& tag) {
  return tag.starts_with(standard_tag_prefix) ? "!!" + tag.substr(standard_tag_prefix.size()) : tag;
}

[[noreturn]] void refuse_tag(const std::string& tag, const Place& place) {
  refuse(place,
         fmt::format("the tag '{}' is not supported here; write plain data, and put text that "
                     "begins with '!' in quotes",
                     detail::valid_utf8(detail::cut(tag, 120))));
}

Item text_scalar(const std::string& text, Place place) {
  // yaml-cpp turns the escapes `\_` and `\N` into bytes that are not UTF-8.
  if (detail::valid_utf8(text) != text) {
    refuse(place, R"(the escapes \_ and \N are not supported; write \u00A0 and \u0085)");
  }
  return {.kind = Value::Kind::Text, .place = std::move(place), .scalar = text, .spelling = text};
}

Item tagged_scalar(const std::string& tag, const std::string& text, const Place& place) {
  if (tag == "!" || tag == "!!str") {
    return text_scalar(text, place);
  }
  static const std::map<std::string, Value::Kind> kinds = {{"!!null", Value::Kind::Null},
                                                           {"!!bool", Value::Kind::Bool},
                                                           {"!!int", Value::Kind::Integer},
                                                           {"!!float", Value::Kind::Real}};
  const auto wanted = kinds.find(tag);
  if (wanted == kinds.end()) {
    refuse_tag(tag, place);
  }
  Item item = plain_scalar(text, place);
  item.is_plain = false;
  if (wanted->second == Value::Kind::Real && item.kind == Value::Kind::Integer) {
    item.kind = Value::Kind::Real;
    item.scalar = *item.scalar.number();
  }
  if (item.kind != wanted->second) {
    refuse(place, fmt::format("{} does not fit its tag, {}", detail::brief(text), tag));
  }
  return item;
}

class YamlEvents final : public YAML::EventHandler {
 public:
  YamlEvents(const SourceText& source, Outline& outline) : source_(source), outline_(outline) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp starts one document after another at a token that it cannot place.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      refuse_yaml(source_, mark, "a comma or a bracket is out of place");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (levels_.empty()) {
      return;  // An empty document, as after a final `---`.
    }
    const bool lacks_colon = is_at_value() && !has_colon(levels_.back(), mark);
    const std::string spelling = lacks_colon ? "" : null_spelling(mark);
    if (spelling.empty()) {
      check_omission(mark, lacks_colon);
    }
    // The mark of a value that is left out is that of whatever comes next.
    add(plain_scalar(spelling, place_of(is_at_value() ? levels_.back().key_mark : mark)), mark,
        anchor);
    if (!has_text() && levels_.back().is_flow && !levels_.back().is_map) {
      unseen_null_ = mark;
    }
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag == "?" && is_at_key() && text.starts_with("\u00A0")) {
      refuse_yaml(source_, mark, "the line has a no-break space; use plain spaces");
    }
    // yaml-cpp puts U+FFFD for damaged UTF-16, and hands on other encodings' bytes as they are.
    if (!has_text() && detail::valid_utf8(text).find("\uFFFD") != std::string::npos) {
      refuse(place_of(mark), "there are bytes that are not UTF-8; save it as UTF-8");
    }
    if (tag == "?" && source_.is_argument() && text.find('"') != std::string::npos) {
      refuse_yaml(source_, mark, "a double quote is unmatched or has a backslash before it");
    }
    add(tag == "?" ? plain_scalar(text, place_of(mark))
                   : tagged_scalar(tag_as_written(tag), text, place_of(mark)),
        mark, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    begin_part(mark, {});
    outline_.add_alias(anchors_.at(anchor), place_of(mark));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    const std::string written = tag_as_written(tag);
    if (written != "?" && written != "!!seq" && written != "!!python/tuple") {
      refuse_tag(written, place_of(mark));
    }
    open(Value::Kind::List, mark, anchor, style);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    const std::string written = tag_as_written(tag);
    if (written != "?" && written != "!!map") {
      refuse_tag(written, place_of(mark));
    }
    open(Value::Kind::Map, mark, anchor, style);
  }

  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    outline_.close();
    levels_.pop_back();
  }

  /// The line on which the latest key, value, list or map began, or 0.
  int last_line_read() const { return last_line_read_; }

 private:
  /// A list or a map that is still open.
  struct Level {
    bool is_map = false;
    bool is_flow = false;
    std::size_t parts = 0;
    YAML::Mark key_mark = {};
    std::string plain_key = {};
  };

  Place place_of(const YAML::Mark& mark) const { return source_.place(mark.line + 1); }

  bool has_text() const { return source_.undecoded().empty(); }

  bool is_at_key() const {
    return !levels_.empty() && levels_.back().is_map && levels_.back().parts % 2 == 0;
  }
  bool is_at_value() const { return !levels_.empty() && levels_.back().is_map && !is_at_key(); }

  bool has_colon(const Level& level, const YAML::Mark& value_mark) const {
    if (!has_text()) {
      // All that can be known is whether there is room for ": " before whatever comes next.
      return level.plain_key.find_first_of(":=") == std::string::npos &&
             value_mark.pos - level.key_mark.pos >= std::ssize(level.plain_key) + 2;
    }
    const std::string_view rest = text_from(level.key_mark);
    if (level.plain_key.empty() || !rest.starts_with(level.plain_key)) {
      return value_mark.pos > level.key_mark.pos;
    }
    const std::size_t next = rest.find_first_not_of(" \t", level.plain_key.size());
    return next != std::string_view::npos && rest[next] == ':';
  }

  std::string_view text_from(const YAML::Mark& mark) const {
    const std::string_view text = source_.text();
    return text.substr(std::min(offset_of(mark), text.size()));
  }

  /// yaml-cpp reports `null` and a value that is left out alike. This is empty for the latter.
  std::string null_spelling(const YAML::Mark& mark) const {
    if (!has_text()) {
      return "null";
    }
    std::string_view word = text_from(mark).substr(0, 5);
    const std::size_t end = word.find_first_of(is_at_key() ? " \t\n,]}:" : " \t\n,]}");
    word = word.substr(0, end);
    return word == "~" || word == "null" || word == "Null" || word == "NULL" ? std::string(word)
                                                                             : "";
  }

  /// yaml-cpp reads many slips as a key or a value that was left out.
  void check_omission(const YAML::Mark& mark, bool lacks_colon) const {
    const Level& level = levels_.back();
    if (!is_at_value()) {
      if (level.is_map || level.is_flow) {
        refuse_yaml(source_, mark, level.is_map ? "a key is missing" : "a list item is missing");
      }
      return;
    }
    // A lone word in braces is kept, since `{lr}` in a command stands for a config value.
    const bool is_placeholder = level.is_flow && level.parts == 1 && !source_.is_argument() &&
                                level.plain_key.find_first_of(":=") == std::string::npos;
    if (lacks_colon && !is_placeholder) {
      if (const auto range = split_sweep_at(source_, offset_of(level.key_mark))) {
        source_.refuse_at(offset_of(level.key_mark), detail::describe_foreign_range(*range));
      }
      refuse_yaml(source_, level.key_mark,
                  "a key needs a colon and a space after it, as in 'lr: 0.1'");
    }
    if (source_.is_argument()) {
      refuse_yaml(source_, level.key_mark, "a value is missing; write null for none");
    }
  }

  void begin_part(const YAML::Mark& mark, const std::string& plain_text) {
    last_line_read_ = mark.line + 1;
    if (const std::optional<YAML::Mark> null = std::exchange(unseen_null_, std::nullopt);
        null && mark.pos - null->pos < std::ssize(std::string_view("null,"))) {
      refuse_yaml(source_, *null, "a list item is missing or is ~; write null for none");
    }
    if (levels_.empty()) {
      if (!outline_.empty()) {
        refuse_at_mark(
            source_, mark,
            source_.is_argument()
                ? "more text follows the value"
                : "a second document begins here, and only one is read; remove the '---' "
                  "before it, or check the indentation and the brackets");
      }
      return;
    }
    if (is_at_key()) {
      levels_.back().key_mark = mark;
      levels_.back().plain_key = plain_text;
    }
    ++levels_.back().parts;
  }

  void add(Item scalar, const YAML::Mark& mark, YAML::anchor_t anchor) {
    begin_part(mark, scalar.is_plain ? scalar.spelling : "");
    anchors_[anchor] = outline_.add_scalar(std::move(scalar));
  }

  void open(Value::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    begin_part(mark, {});
    anchors_[anchor] = outline_.open(kind, place_of(mark));
    levels_.push_back(
        {.is_map = kind == Value::Kind::Map, .is_flow = style == YAML::EmitterStyle::Flow});
  }

  const SourceText& source_;
  Outline& outline_;
  std::vector<Level> levels_;
  std::map<YAML::anchor_t, std::size_t> anchors_;
  int document_start_ = -1;
  int last_line_read_ = 0;
  /// A list's latest item, if it is a null whose text cannot be seen. Where the next part begins
  /// shows whether it was written out.
  std::optional<YAML::Mark> unseen_null_;
};

/// yaml-cpp accepts a quote that is never closed if the input ends in a blank line, so that line
/// is made a comment.
std::string with_comment_at_the_end(const SourceText& source) {
  if (const std::string& bytes = source.undecoded(); !bytes.empty()) {
    // A line end in UTF-16 is two bytes, and the '#' goes in the same order.
    std::string unit = bytes.substr(bytes.size() - std::min<std::size_t>(bytes.size(), 2));
    const bool is_line_end =
        unit.find('\n') != std::string::npos && unit.find('\0') != std::string::npos;
    std::ranges::replace(unit, '\n', '#');
    return is_line_end ? bytes + unit : bytes;
  }
  const std::string& text = source.text();
  const std::size_t last = text.find_last_not_of(" \t");
  return last != std::string::npos && text[last] == '\n' ? text.substr(0, last + 1) + '#' : text;
}

/// yaml-cpp scans all that stands in brackets before its first event, so the outline's limits
/// would come too late.
void check_punctuation(const SourceText& source) {
  const auto count =
      std::ranges::count_if(source.undecoded().empty() ? source.text() : source.undecoded(),
                            [](char c) { return c == ',' || c == '[' || c == '{'; });
  if (std::cmp_greater(count, max_values)) {
    refuse(source.place(),
           fmt::format("lists and maps are too long or nested too deeply: there are more than the "
                       "limit of {} commas and opening brackets",
                       max_values));
  }
}

}  // namespace

Outline parse_yaml(const SourceText& source) {
  check_punctuation(source);
  Outline outline;
  YamlEvents events(source, outline);
  std::istringstream stream(with_comment_at_the_end(source));
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    refuse_yaml(source, error.mark, error.msg, events.last_line_read());
  }
  return outline;
}

}  // namespace rung::spec
