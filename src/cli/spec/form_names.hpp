#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/spec/document.hpp"

namespace rung::spec {

/// What is searched, in a map such as `{uniform: [0, 1], default: 0.5}`; null for any other map.
const Entry* form_beside_default(const Item& map);

/// The form that an entry would be but for a slip in its key, as in `grid_serch: [1, 2]`.
std::optional<std::string> misspelt_form(const Entry& entry);

/// The form that other tools call by this key, which a config may well use for itself.
std::optional<std::string> form_known_as(const Entry& entry);

}  // namespace rung::spec
