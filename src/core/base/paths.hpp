#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rung/value.hpp"

namespace rung::detail {

/// How deep configs, results and spaces may nest.
inline constexpr int max_depth = 64;

/// `a/b/c` as `a` and `b/c`. A key with an empty part, such as `/data/raw`, is a plain name: it
/// comes back whole, with an empty rest.
std::pair<std::string_view, std::string_view> split_path(std::string_view path);

std::string join_path(std::string_view parent, std::string_view key);

/// Whether the paths are equal, or one lies inside the other.
bool paths_overlap(std::string_view left, std::string_view right);

/// Visits the place of each of the `sorted` paths that overlaps this one. None of them is empty.
void visit_overlapping(std::span<const std::string> sorted, std::string_view path,
                       const std::function<void(std::size_t)>& visit);

/// A part of a path as a position in a list.
std::optional<std::size_t> list_position(std::string_view part);

/// What a map holds, by path. Lists and empty maps are not entered.
std::vector<Field> leaves(const Value& map);
std::vector<std::string> leaf_paths(const Value& map);

/// Whether at each path the two have equal values, or both have none.
bool have_same_values(const Value& left, const Value& right, const std::vector<std::string>& paths);

/// Throws `InputError`, calling the value `name`, if it nests deeper than `max_depth`.
void check_depth(const Value& value, std::string_view name);

}  // namespace rung::detail
