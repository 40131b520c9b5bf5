#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "cli/spec/document.hpp"
#include "cli/spec/source_text.hpp"
#include "core/space/foreign_ranges.hpp"

// What NNI, Weights & Biases and Hydra write, which is refused with rung's own spelling.

namespace rung::spec {

std::optional<detail::ForeignRange> foreign_range_in(const Item& item);

/// Inside brackets YAML splits `interval(0, 1)` at its comma. These give the range for a list in
/// which that has happened, and for a map that it has left a key without a colon in, at `offset`.
std::optional<detail::ForeignRange> split_sweep_in(const Item& list);
std::optional<detail::ForeignRange> split_sweep_at(const SourceText& source, std::size_t offset);

/// Throws `InputError` for such a range among PBT's mutations, where a plain list is a choice.
void refuse_foreign_mutations(const Item& mutations, const std::string& path);

/// Throws `InputError` if the document is a file of one of those tools.
void refuse_foreign_file(const Item& document);

}  // namespace rung::spec
