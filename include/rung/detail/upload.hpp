#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>

namespace rung::detail {

/// Whether it has a scheme, as `s3://bucket/key` does.
bool is_uri(std::string_view place);

/// Throws `InputError` unless it is a path or a `file://`, `s3://` or `gs://` URI that can be used
/// here. The last two need rclone. It asks no server.
void check_upload_dir(const std::string& dir);

/// Copies a file into such a directory, under its own name. Throws `StorageError` if that fails or
/// is stopped.
void upload(const std::filesystem::path& file, const std::string& dir,
            const std::stop_token& stop = {});

}  // namespace rung::detail
