#include "core/text/csv.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"

namespace rung::detail {
namespace {

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

void append_text(std::string& out, std::string_view text) {
  // Some spreadsheets also split on semicolons and tabs.
  const bool needs_quotes = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  out += needs_quotes ? "\"" : "";
  out += looks_like_formula(text) ? "'" : "";
  for (const char c : valid_utf8(text)) {
    out.append(c == '"' ? 2 : 1, c);
  }
  out += needs_quotes ? "\"" : "";
}

void append_number(std::string& out, double number) {
  if (std::isnan(number)) {
    out += "nan";
  } else if (std::isinf(number)) {
    out += number > 0 ? "inf" : "-inf";
  } else {
    append_real(out, number);
  }
}

}  // namespace

void append_csv_cell(std::string& out, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null: break;
    case Value::Kind::Bool: out += value.as<bool>() ? "True" : "False"; break;
    case Value::Kind::Integer: append_json(out, value); break;
    case Value::Kind::Real: append_number(out, value.as<double>()); break;
    case Value::Kind::Text: append_text(out, value.text()); break;
    case Value::Kind::List:
    case Value::Kind::Map: append_text(out, to_string(value)); break;
  }
}

std::size_t CsvColumns::position(std::string_view name) {
  // Rows mostly repeat the order of the one before.
  if (expected_ >= names_.size() || names_[expected_] != name) {
    const auto [entry, is_new] = positions_.try_emplace(std::string(name), names_.size());
    if (is_new) {
      names_.emplace_back(name);
      cells_.emplace_back();
    }
    expected_ = entry->second;
  }
  return expected_++;
}

void CsvColumns::set(std::string_view name, const Value& value) {
  const std::size_t column = position(name);
  cells_[column].clear();
  append_csv_cell(cells_[column], value);
}

void CsvColumns::append_header(std::string& out) const {
  for (const std::string& name : names_) {
    out += &name == names_.data() ? "" : ",";
    append_text(out, name);
  }
  out += "\r\n";
}

void CsvColumns::append_row(std::string& out, std::size_t most_cells) {
  for (std::string& cell : std::span(cells_).first(std::min(cells_.size(), most_cells))) {
    out += &cell == cells_.data() ? "" : ",";
    out += cell;
    cell.clear();
  }
  out += "\r\n";
  expected_ = 0;
}

}  // namespace rung::detail
