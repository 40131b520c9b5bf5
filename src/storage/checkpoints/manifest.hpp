#pragma once

#include <filesystem>
#include <set>
#include <span>

#include "os/files/file_tree.hpp"
#include "rung/config.hpp"
#include "rung/result.hpp"

namespace rung::detail {

inline constexpr const char* manifest_name = ".rung_checkpoint.json";

std::uint32_t checksum_of_file(const std::filesystem::path& path, std::uintmax_t bytes);

/// Reads the files among `entries` for their checksums.
void write_manifest(const std::filesystem::path& dir, std::span<const TreeEntry> entries,
                    const Totals& totals, const Config& config);

// These throw `InputError` for damage, and `StorageError` if they cannot tell.

/// Checks every file against the manifest, and returns its totals.
Totals verify_against_manifest(const std::filesystem::path& dir);

/// Relative to `dir`.
std::set<std::filesystem::path> files_in_manifest(const std::filesystem::path& dir);

}  // namespace rung::detail
