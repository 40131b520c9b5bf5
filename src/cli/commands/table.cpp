#include "cli/commands/table.hpp"

#include <algorithm>
#include <cmath>

#include "cli/commands/console.hpp"
#include "core/text/strings.hpp"
#include "output/terminal/terminal_text.hpp"

namespace rung::cli {
namespace {

constexpr std::size_t column_gap = 2;
constexpr std::size_t narrowest_text = 16;

}  // namespace

Table::Table(const std::vector<std::string>& titles) {
  for (const std::string& title : titles) {
    Shape& column = columns_.emplace_back(Shape{.title = detail::printable(title)});
    column.width = detail::display_width(column.title);
    column.least_width = std::min(column.width, narrowest_text);
  }
}

void Table::measure(const std::vector<TableCell>& row) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Shape& column = columns_[i];
    const std::size_t width = detail::display_width(row[i].text);
    column.width = std::max(column.width, width);
    column.least_width =
        std::max(column.least_width, row[i].is_text ? std::min(width, narrowest_text) : width);
    column.has_text = column.has_text || row[i].is_text;
  }
}

std::vector<std::string> Table::fit(std::size_t room) {
  std::size_t used = columns_.front().least_width = columns_.front().width;
  std::size_t shown = 1;
  for (; shown < columns_.size() && used + column_gap + columns_[shown].least_width <= room;
       ++shown) {
    used += column_gap + columns_[shown].least_width;
  }
  std::vector<std::string> left_out;
  for (std::size_t i = shown; i < columns_.size(); ++i) {
    left_out.push_back(columns_[i].title);
  }
  columns_.resize(shown);
  std::size_t spare = room - std::min(room, used);
  for (Shape& column : columns_) {
    column.width = std::min(column.width, column.least_width + spare);
    spare -= column.width - column.least_width;
  }
  return left_out;
}

std::string Table::header() const {
  std::vector<TableCell> titles(columns_.size());
  std::ranges::transform(columns_, titles.begin(), [](const Shape& column) {
    return TableCell{detail::clip_middle(column.title, column.width)};
  });
  return line(titles);
}

std::string Table::line(const std::vector<TableCell>& row) const {
  std::string out;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string text = detail::clip_middle(row[i].text, columns_[i].width);
    const std::size_t padding = columns_[i].width - detail::display_width(text);
    const bool is_last = i + 1 == columns_.size();
    // Numbers stand to the right.
    out.append(columns_[i].has_text ? 0 : padding, ' ').append(text);
    out.append(is_last ? 0 : column_gap + (columns_[i].has_text ? padding : 0), ' ');
  }
  return out;
}

TableCell exact_cell(const Value& value) {
  if (value.is_null()) {
    return {"-"};
  }
  const bool is_text = value.kind() == Value::Kind::Text;
  return {detail::printable(is_text ? value.text() : to_string(value)), !value.number()};
}

TableCell short_cell(const Value& value, bool keeps_text_whole) {
  constexpr int digits = 6;
  constexpr std::size_t widest_text = 60;
  if (value.kind() == Value::Kind::Real && std::isfinite(value.as<double>())) {
    return {detail::significant(value.as<double>(), digits)};
  }
  TableCell cell = exact_cell(value);
  if (!keeps_text_whole) {
    cell.text = detail::clip_end(cell.text, widest_text);
  }
  return cell;
}

std::string whole_table(const std::vector<std::string>& titles,
                        const std::vector<std::vector<TableCell>>& rows) {
  Table table(titles);
  for (const std::vector<TableCell>& row : rows) {
    table.measure(row);
  }
  std::string text = Terminal::of_stdout().styled(table.header(), detail::Style::Strong) + '\n';
  for (const std::vector<TableCell>& row : rows) {
    text += table.line(row) + '\n';
  }
  return text;
}

}  // namespace rung::cli
