#include "tools/report/omissions.hpp"

#include "core/text/strings.hpp"

namespace rung::detail {

void Omissions::note(std::string_view things, std::size_t shown, std::size_t all,
                     std::string_view which) {
  if (shown < all) {
    notes_.push_back({{"things", things}, {"shown", shown}, {"all", all}, {"which", which}});
  }
}

std::string Omissions::shortened(std::string_view text, std::size_t most_bytes) {
  ++texts_;
  if (text.size() <= most_bytes) {
    ++whole_texts_;
    return std::string(text);
  }
  // Paths differ at their ends, and a traceback has its cause there.
  const std::size_t middle_end = cut(text, text.size() - (most_bytes / 2)).size();
  return std::string(cut(text, most_bytes / 2)).append("…").append(text.substr(middle_end));
}

Value Omissions::shortened_value(const Value& value) {
  if (value.kind() == Value::Kind::Text) {
    return shortened(value.text());
  }
  if (value.kind() != Value::Kind::List && value.kind() != Value::Kind::Map) {
    return value;
  }
  const std::string whole = to_string(value);
  const std::string kept = shortened(whole);
  return kept == whole ? value : Value(kept);
}

Value Omissions::to_value() const {
  Omissions all = *this;
  all.note("names, values and messages in full", whole_texts_, texts_,
           "the long ones lack their middle");
  return Value::list(all.notes_);
}

}  // namespace rung::detail
