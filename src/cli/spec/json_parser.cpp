#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/spec/parsers.hpp"
#include "core/text/json_reader.hpp"

namespace rung::spec {
namespace {

class JsonOutliner final : public detail::JsonHandler {
 public:
  JsonOutliner(const SourceText& source, Outline& outline)
      : source_(source), outline_(outline), counted_to_(source.text().data()) {}

  void on_scalar(Value value, std::string_view token) override {
    std::string spelling = value.kind() == Value::Kind::Text ? value.text() : std::string(token);
    outline_.add_scalar({.kind = value.kind(),
                         .place = place_of(token),
                         .scalar = std::move(value),
                         .spelling = std::move(spelling)});
  }
  void on_key(std::string key, std::string_view token) override {
    on_scalar(std::move(key), token);
  }
  void on_open(Value::Kind kind, std::string_view token) override {
    outline_.open(kind, place_of(token));
  }
  void on_close() override { outline_.close(); }

 private:
  /// Tokens come in order, so lines are counted on from the previous one.
  Place place_of(std::string_view token) {
    line_ += static_cast<int>(std::count(counted_to_, token.begin(), '\n'));
    counted_to_ = token.begin();
    return source_.place(line_);
  }

  const SourceText& source_;
  Outline& outline_;
  const char* counted_to_;
  int line_ = 1;
};

}  // namespace

Outline parse_json(const SourceText& source) {
  if (!source.undecoded().empty()) {
    refuse(source.place(), "JSON is read only in UTF-8; save it as UTF-8");
  }
  Outline outline;
  JsonOutliner outliner(source, outline);
  if (const auto error =
          detail::read_json(source.text(), detail::JsonDialect::HandWritten, outliner)) {
    source.refuse_at(error->offset,
                     fmt::format("this is not valid JSON: {}; keys and text need straight double "
                                 "quotes, and the only bare words are true, false and null",
                                 error->reason));
  }
  return outline;
}

}  // namespace rung::spec
