#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace rung::detail {

/// Changes to rclone's environment. No value removes the variable.
using RcloneVariables = std::map<std::string, std::optional<std::string>>;

struct CloudContext {
  /// Empty for one that is not set.
  std::function<std::string(const std::string&)> variable;
  /// The settings of the remote named like the scheme in rclone's file, if it has one.
  std::optional<std::map<std::string, std::string>> remote = {};
};

/// Whether rclone has a remote named like the scheme, which is `s3` or `gs`.
bool has_named_remote(const std::string& scheme, const CloudContext& context);

/// What rclone must be told in order to reach the service that the cloud's own variables and files
/// name, and to need no right but those to objects. Whatever the user has told rclone stands.
/// Throws `InputError` if it cannot tell which service is meant.
RcloneVariables cloud_settings(const std::string& scheme, const CloudContext& context);

}  // namespace rung::detail
