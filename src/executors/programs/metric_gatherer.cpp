#include "executors/programs/metric_gatherer.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"
#include "executors/programs/result_line.hpp"
#include "executors/programs/stray_bytes.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t max_searched_line_bytes = std::size_t{64} << 10U;

Value number_or_text(const std::string& text) {
  std::string digits = text.substr(0, text.find_last_not_of(" \t") + 1);
  digits.erase(0, digits.find_first_not_of(" \t"));
  if (digits.starts_with('+') && !digits.starts_with("+-")) {
    digits.erase(0, 1);
  }
  // Fortran writes 1.5D-03.
  if (const std::size_t exponent = std::min(digits.find("D-"), digits.find("D+"));
      exponent != std::string::npos) {
    digits[exponent] = 'e';
  }
  if (const auto integer = parse_number<std::int64_t>(digits)) {
    return *integer;
  }
  const auto real = parse_number<double>(digits);
  return real ? Value(*real) : Value(text);
}

}  // namespace

MetricGatherer::MetricGatherer(std::span<const MetricPattern> patterns, std::string metric,
                               std::function<void(Result)> on_result)
    : patterns_(patterns),
      metric_(std::move(metric)),
      on_result_(std::move(on_result)),
      has_matched_(patterns.size()) {}

void MetricGatherer::read(Stream stream, std::string_view bytes) {
  Line& line = lines_.at(static_cast<std::size_t>(stream));
  while (!patterns_.empty() && !bytes.empty()) {
    const std::string_view part(
        bytes.begin(), std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }));
    line.is_too_long = line.is_too_long || line.text.size() + part.size() > max_searched_line_bytes;
    if (!line.is_too_long) {
      line.text += part;
    }
    if (part.size() == bytes.size()) {
      return;
    }
    bytes.remove_prefix(part.size() + 1);
    end_line(line);
  }
}

void MetricGatherer::finish() {
  for (Line& line : lines_) {
    end_line(line);
  }
  complete_result();
}

void MetricGatherer::end_line(Line& line) {
  std::string_view text = line.text;
  text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  // Searching the start of a long line could find half a number.
  if (!text.empty() && !line.is_too_long) {
    search(hide_stray_bytes(text));
  }
  line.text.clear();
  line.is_too_long = false;
}

void MetricGatherer::search(std::string_view line) {
  std::vector<std::pair<std::size_t, std::vector<Field>>> matches;
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    if (auto groups = patterns_[i].match(line)) {
      matches.emplace_back(i, std::move(*groups));
    }
  }
  if (std::ranges::any_of(matches, [&](const auto& match) { return has_matched_[match.first]; })) {
    complete_result();
  }
  for (const auto& [pattern, groups] : matches) {
    has_matched_[pattern] = true;
    for (const Field& group : groups) {
      const std::string text = reveal_stray_bytes(group.value.text());
      gathered_.set(group.key.empty() ? metric_ : group.key,
                    group.key == checkpoint_key ? Value(text) : number_or_text(valid_utf8(text)));
    }
  }
  if (std::ranges::all_of(has_matched_, std::identity())) {
    complete_result();
  }
}

void MetricGatherer::complete_result() {
  has_matched_.assign(patterns_.size(), false);
  if (!gathered_.empty()) {
    on_result_(std::exchange(gathered_, Result()));
  }
}

}  // namespace rung::detail
