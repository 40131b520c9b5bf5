#include "core/base/paths.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/numbers.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

void collect_leaves(const Value& map, std::string_view parent, std::vector<Field>& found) {
  for (const Field& field : map.fields()) {
    std::string path = join_path(parent, field.key);
    if (field.value.kind() == Value::Kind::Map && !field.value.fields().empty()) {
      collect_leaves(field.value, path, found);
    } else {
      found.emplace_back(std::move(path), field.value);
    }
  }
}

bool fits(const Value& value, int levels) {
  if (value.kind() == Value::Kind::List) {
    return levels > 0 && std::ranges::all_of(value.items(), [&](const Value& item) {
             return fits(item, levels - 1);
           });
  }
  if (value.kind() == Value::Kind::Map) {
    return levels > 0 && std::ranges::all_of(value.fields(), [&](const Field& field) {
             return fits(field.value, levels - 1);
           });
  }
  return true;
}

}  // namespace

std::pair<std::string_view, std::string_view> split_path(std::string_view path) {
  const std::size_t slash = path.find('/');
  if (slash == std::string_view::npos || slash == 0 || path.back() == '/' ||
      path.find("//", slash) != std::string_view::npos) {
    return {path, {}};
  }
  return {path.substr(0, slash), path.substr(slash + 1)};
}

std::string join_path(std::string_view parent, std::string_view key) {
  return parent.empty() ? std::string(key) : std::string(parent).append("/").append(key);
}

bool paths_overlap(std::string_view left, std::string_view right) {
  if (left.size() > right.size()) {
    std::swap(left, right);
  }
  return right.starts_with(left) &&
         (left.empty() || right.size() == left.size() || right[left.size()] == '/');
}

void visit_overlapping(std::span<const std::string> sorted, std::string_view path,
                       const std::function<void(std::size_t)>& visit) {
  const auto visit_from = [&](std::string_view first, const auto& goes_on) {
    for (auto each = std::ranges::lower_bound(sorted, first, std::less<>());
         each != sorted.end() && goes_on(*each); ++each) {
      visit(static_cast<std::size_t>(each - sorted.begin()));
    }
  };
  for (std::size_t size = 1; size <= path.size(); ++size) {
    if (size == path.size() || path[size] == '/') {
      const std::string_view above = path.substr(0, size);
      visit_from(above, [&](const std::string& each) { return each == above; });
    }
  }
  const std::string below = path.empty() ? "" : std::string(path) + '/';
  visit_from(below, [&](const std::string& each) { return each.starts_with(below); });
}

std::optional<std::size_t> list_position(std::string_view part) {
  return parse_number<std::size_t>(part);
}

std::vector<Field> leaves(const Value& map) {
  std::vector<Field> found;
  collect_leaves(map, {}, found);
  return found;
}

std::vector<std::string> leaf_paths(const Value& map) {
  std::vector<std::string> paths;
  for (Field& leaf : leaves(map)) {
    paths.push_back(std::move(leaf.key));
  }
  return paths;
}

bool have_same_values(const Value& left, const Value& right,
                      const std::vector<std::string>& paths) {
  return std::ranges::all_of(paths, [&](const std::string& path) {
    const Value* one = left.find(path);
    const Value* other = right.find(path);
    return one != nullptr && other != nullptr ? *one == *other : one == other;
  });
}

void check_depth(const Value& value, std::string_view name) {
  if (!fits(value, max_depth)) {
    throw InputError(fmt::format("{} is nested more than {} deep", name, max_depth));
  }
}

}  // namespace rung::detail
