#pragma once

#include <filesystem>
#include <string>

#include "upload/remote.hpp"

namespace rung::detail {

/// Copies the remote's experiment into `dir`, unless that has a store or the remote has none.
/// Returns whether it did. The store comes last, so one that is cut off starts again.
bool fetch_experiment(Remote& remote, const std::filesystem::path& dir);

/// The directory of a checkpoint that a URI names. One in a bucket is copied below `parent`.
std::filesystem::path fetch_checkpoint(const std::string& uri, const std::filesystem::path& parent,
                                       bool is_resumed);

}  // namespace rung::detail
