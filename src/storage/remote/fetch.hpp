#pragma once

#include <filesystem>
#include <string>

#include "storage/remote/remote.hpp"

namespace rung::detail {

/// Copies the remote's experiment into `dir`, unless that has a store or the remote has none.
/// Returns whether it did. The store comes last, so one that is cut off starts again.
/// Throws `BusyError` if another driver changes the remote meanwhile.
bool fetch_experiment(Remote& remote, const std::string& place, const std::filesystem::path& dir);

/// Those of `names` that SQLite keeps beside a store. A driver that ran in the remote directory
/// itself may have left some.
FileNames companions_of_store(const FileNames& names);

/// Copies the remote's store into `dir`, as one plain file. `names` is the remote's listing.
void fetch_store(Remote& remote, const FileNames& names, const std::filesystem::path& dir);

/// The directory of a checkpoint that a URI names. One in a bucket is copied below `parent`.
std::filesystem::path fetch_checkpoint(const std::string& uri, const std::filesystem::path& parent,
                                       bool is_resumed);

}  // namespace rung::detail
