#pragma once

#include "cli/spec/outline.hpp"
#include "cli/spec/source_text.hpp"

namespace rung::spec {

// Both throw `InputError`, and give an empty outline for text that has only comments.

Outline parse_yaml(const SourceText& source);
/// Also takes comments, trailing commas, and the `NaN` and `Infinity` that Python writes.
Outline parse_json(const SourceText& source);

}  // namespace rung::spec
