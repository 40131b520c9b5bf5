#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/spec/document.hpp"

namespace rung::spec {

/// An integer or a real as YAML and Python write them: `1_000`, `0x1F`, `1e-4`, `.5`.
std::optional<Value> number_from(std::string_view spelling);

/// What a YAML scalar without quotes stands for.
Item plain_scalar(std::string spelling, Place place);

/// How a scalar was read, if its author may have meant something else.
std::optional<std::string> doubt_about(const Item& scalar);

}  // namespace rung::spec
