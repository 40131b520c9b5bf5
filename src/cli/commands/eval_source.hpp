#pragma once

#include <filesystem>

namespace rung::cli {

/// The saved policy that a path stands for: the newest checkpoint of a trial's directory, or of the
/// best trial in an experiment's, which it then names on stderr. Any other path stands for itself.
/// Throws `InputError` if there is none, or if it is damaged.
std::filesystem::path saved_policy_at(const std::filesystem::path& path);

}  // namespace rung::cli
