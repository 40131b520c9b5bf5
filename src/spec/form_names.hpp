#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rung::spec {

/// Whether the key names a form whose value is a list: `grid_search`, `choice` or a distribution.
bool is_list_form(std::string_view key);

/// The list form that a key differs from only by a slip, as `grid_serch` and `logUniform` do.
std::optional<std::string> misspelt_form(std::string_view key);

/// The list form that other tools call by this name, which a config may well use for itself.
std::optional<std::string> form_known_as(std::string_view key);

}  // namespace rung::spec
