// RoboNet's two additions to YAML: `search/grid([1, 2])` and `${VAR}/rest`.

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "cli/spec/limits.hpp"
#include "cli/spec/space_reader.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

constexpr std::string_view grid_opening = "search/grid(";

class RoboNetExpander {
 public:
  explicit RoboNetExpander(Notices& notices) : notices_(notices) {}

  void expand(Item& item) {
    for (Item& inner : item.items) {
      expand(inner);
    }
    for (Entry& entry : item.entries) {
      expand(entry.value);
    }
    if (!item.is_plain || item.kind != Value::Kind::Text) {
      return;
    }
    if (item.spelling.starts_with(grid_opening)) {
      item = grid_from(item);
    } else if (item.spelling.find("${") != std::string::npos) {
      // No longer plain, so that nothing reads the variable's value as syntax.
      item.spelling = with_variables(item.spelling, item.place);
      item.scalar = item.spelling;
      item.is_plain = false;
    }
  }

 private:
  Item grid_from(const Item& scalar) {
    std::string_view list = std::string_view(scalar.spelling).substr(grid_opening.size());
    const std::string usage =
        "search/grid takes a JSON list, as in search/grid([1, 2]), but this is " +
        detail::brief(scalar.scalar);
    if (!list.ends_with(')')) {
      refuse(scalar.place, usage);
    }
    list.remove_suffix(1);
    Item options = read_argument(list, scalar.place.describe() + ": search/grid", notices_);
    if (options.kind != Value::Kind::List) {
      refuse(scalar.place, usage);
    }
    move_to(scalar.place, options);
    Item grid{.kind = Value::Kind::Map, .place = scalar.place};
    grid.entries.push_back({"grid_search", scalar.place, std::move(options)});
    return grid;
  }

  void move_to(const Place& place, Item& item) {
    if (++values_ > max_values) {
      refuse(place, fmt::format("the grids have more than the limit of {} values", max_values));
    }
    count_text(item.spelling.size(), place);
    item.place = place;
    for (Item& inner : item.items) {
      move_to(place, inner);
    }
    for (Entry& entry : item.entries) {
      count_text(entry.key.size(), place);
      entry.place = place;
      move_to(place, entry.value);
    }
  }

  std::string with_variables(std::string_view rest, const Place& place) {
    std::string text;
    for (std::size_t start = 0; (start = rest.find("${")) != std::string_view::npos;) {
      const std::size_t end = rest.find('}', start);
      if (end == std::string_view::npos) {
        refuse(place, "'${' lacks its '}'; put the text in quotes if it names no variable");
      }
      const std::string name(rest.substr(start + 2, end - start - 2));
      // NOLINTNEXTLINE(concurrency-mt-unsafe): files are read before any trial runs.
      const char* const value = std::getenv(name.c_str());
      if (value == nullptr) {
        refuse(
            place,
            fmt::format(
                "the environment variable '{}' is not set; set it, or write the value in the file",
                detail::cut(name, 120)));
      }
      count_text(std::string_view(value).size(), place);
      text.append(rest.substr(0, start)).append(value);
      rest.remove_prefix(end + 1);
    }
    return text.append(rest);
  }

  void count_text(std::size_t bytes, const Place& place) {
    text_bytes_ += bytes;
    if (text_bytes_ > max_text_bytes) {
      refuse(place,
             fmt::format("variables and grids expand to more than the limit of {} MiB of text",
                         max_text_bytes >> 20));
    }
  }

  Notices& notices_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace

void expand_robonet_scalars(Item& document, Notices& notices) {
  RoboNetExpander(notices).expand(document);
}

}  // namespace rung::spec
