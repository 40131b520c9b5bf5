#pragma once

// What an experiment file may ask for. docs/experiment-files.md states each of these.

#include <cstddef>

namespace rung::spec {

inline constexpr std::size_t max_file_bytes = std::size_t{1} << 20;
inline constexpr int max_nesting = 100;
/// Keys count, and so does each copy that an alias makes.
inline constexpr std::size_t max_values = 100'000;
/// Of all scalars once aliases and variables are expanded, and of all paths in a space.
inline constexpr std::size_t max_text_bytes = std::size_t{8} << 20;

/// `when` and `eval` entries in one space. Putting them in order takes more than linear time.
inline constexpr std::size_t max_dependent_parameters = 500;
inline constexpr std::size_t max_eval_bytes = 2000;
inline constexpr int max_eval_nesting = 32;
inline constexpr std::size_t max_eval_steps = 10'000;

}  // namespace rung::spec
