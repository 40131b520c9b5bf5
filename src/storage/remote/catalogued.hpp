#pragma once

#include <memory>
#include <string>

#include "storage/remote/remote.hpp"

// A bucket has no modes and no empty directories, and refuses or changes some names. A catalogue
// beside the objects keeps all three.

namespace rung::detail {

inline constexpr const char* catalogue_name = ".rung_files.json";

/// `list` reads the catalogue, so it must come before any other transfer.
std::unique_ptr<Remote> with_catalogue(std::unique_ptr<Remote> objects);

/// For reading a directory in a bucket, such as a checkpoint, whose catalogue may lie above it.
std::unique_ptr<Remote> open_part_of_upload(const std::string& uri);

}  // namespace rung::detail
