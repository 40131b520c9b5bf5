#pragma once

#include <filesystem>
#include <string>

namespace rung::detail {

/// Where a profile of AWS's shared files says that S3 is. What it leaves out is empty.
struct AwsProfile {
  std::string endpoint;
  std::string region;
  std::string ignores_endpoints;
};

/// An empty `name` stands for the default profile, which may be missing, as may the files. Throws
/// `InputError` for any other profile or section that is missing, or a file that cannot be read.
AwsProfile read_aws_profile(const std::string& name, const std::filesystem::path& config_file,
                            const std::filesystem::path& credentials_file);

}  // namespace rung::detail
