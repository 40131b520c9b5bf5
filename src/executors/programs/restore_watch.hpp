#pragma once

#include <filesystem>
#include <optional>

#include "os/process/descriptor.hpp"

namespace rung::detail {

/// Notices whether a program opens the checkpoint that it is to go on from. Make it before the
/// program starts.
class RestoreWatch {
 public:
  explicit RestoreWatch(const std::optional<std::filesystem::path>& checkpoint);

  /// False only if nothing of the checkpoint has been opened for certain. It ends the watch, so
  /// later calls give true.
  bool take_verdict();

 private:
  /// Closed if the checkpoint cannot be watched.
  Descriptor events_;
};

}  // namespace rung::detail
