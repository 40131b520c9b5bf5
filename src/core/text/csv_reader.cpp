#include "core/text/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text/numbers.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

constexpr std::string_view separators = ",;\t|";

std::string without_outer_spaces(std::string cell) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  for (std::size_t at = 0; (at = cell.find(no_break_space, at)) != std::string::npos;) {
    cell.replace(at, no_break_space.size(), " ");
  }
  cell.erase(cell.find_last_not_of(" \t") + 1);
  return cell.erase(0, cell.find_first_not_of(" \t"));
}

}  // namespace

CsvReader::CsvReader(std::string_view text) : size_(text.size()), rest_(text) {
  constexpr std::string_view hint = "sep=";
  if (text.starts_with(hint) && text.size() > hint.size() + 1 && text[hint.size() + 1] == '\n') {
    separator_ = text[hint.size()];
    rest_.remove_prefix(hint.size() + 2);
    ++line_;
    return;
  }
  std::string_view header =
      text.substr(std::min(text.find_first_not_of(",;\t| \n\""), text.size()));
  header = header.substr(0, header.find('\n'));
  separator_ =
      std::ranges::max(separators, {}, [&](char each) { return std::ranges::count(header, each); });
}

std::string CsvReader::read_cell() {
  std::string cell;
  const std::size_t start = rest_.find_first_not_of(' ');
  if (start != std::string_view::npos && rest_[start] == '"') {
    rest_.remove_prefix(start);
    // Each turn begins at a quote: the opening one, or the second of a pair.
    for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) {
        throw InputError("a quote is never closed");
      }
      cell.append(is_first ? rest_.substr(1, close - 1) : rest_.substr(0, close));
      rest_.remove_prefix(close + 1);
    }
    line_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
  }
  const auto* const end =
      std::ranges::find_if(rest_, [&](char c) { return c == separator_ || c == '\n'; });
  cell.append(rest_.begin(), end);
  rest_ = {end, rest_.end()};
  return without_outer_spaces(std::move(cell));
}

bool CsvReader::pass_cell_end() {
  const bool has_more = rest_.starts_with(separator_);
  rest_.remove_prefix(std::min<std::size_t>(rest_.size(), 1));
  return has_more;
}

void CsvReader::read_first(std::size_t count, std::vector<std::string>& cells) {
  cells.clear();
  cells.reserve(count);
  for (bool has_more = true; has_more && cells.size() < count; has_more = pass_cell_end()) {
    cells.push_back(read_cell());
  }
  cells.resize(count);
}

bool CsvReader::next(std::vector<std::string>& cells) {
  while (!rest_.empty()) {
    cells.clear();
    row_line_ = line_;
    row_start_ = size_ - rest_.size();
    for (bool has_more = true; has_more;) {
      cells.push_back(read_cell());
      has_more = pass_cell_end();
    }
    ++line_;
    if (!std::ranges::all_of(cells, &std::string::empty)) {
      return true;
    }
  }
  return false;
}

std::optional<double> parse_cell_number(std::string_view cell) {
  if (cell == "NA" || cell == "N/A" || cell == "#N/A" || cell == "#NUM!") {
    return std::nan("");
  }
  std::string digits(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (constexpr std::string_view minus_sign = "\xE2\x88\x92"; digits.starts_with(minus_sign)) {
    digits.replace(0, minus_sign.size(), "-");
  }
  std::ranges::replace(digits, ',', '.');
  return parse_number<double>(digits);
}

void DecimalMarks::note(std::string_view number, bool is_needed, std::size_t line) {
  const std::size_t at = number.find_first_of(",.");
  if (at == std::string_view::npos) {
    return;
  }
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = number.find_first_of(digits);
  const bool might_group = first < at && at - first <= 3 && number[first] != '0' &&
                           number.size() == at + 4 &&
                           number.find_first_not_of(digits, at + 1) == std::string_view::npos;
  Mark& mark = number[at] == ',' ? comma_ : point_;
  mark.is_surely_decimal = mark.is_surely_decimal || !might_group;
  if (might_group && is_needed && mark.doubtful.empty()) {
    mark.doubtful = fmt::format("{} on line {}", number, line);
  }
}

void DecimalMarks::refuse_doubtful() const {
  const bool is_comma_decimal = comma_.is_surely_decimal;
  const std::string& doubtful = is_comma_decimal ? point_.doubtful : comma_.doubtful;
  if (!doubtful.empty() && !(is_comma_decimal && point_.is_surely_decimal)) {
    throw InputError(doubtful +
                     " may have a mark between thousands; save the numbers without such "
                     "marks, and fractions with a decimal point");
  }
}

}  // namespace rung::detail
