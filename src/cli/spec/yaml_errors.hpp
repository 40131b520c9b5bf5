#pragma once

#include <cstddef>
#include <string_view>

#include "cli/spec/source_text.hpp"

namespace rung::spec {

/// Throws `InputError` for what yaml-cpp reported at an offset, with the likely slip behind it.
[[noreturn]] void refuse_yaml(const SourceText& source, std::size_t offset,
                              std::string_view report);

}  // namespace rung::spec
