#pragma once

#include <filesystem>

#include "os/files/files.hpp"

namespace rung::detail {

/// The right to write an experiment. The kernel takes it back when the process dies.
class DriverLock {
 public:
  /// Throws `BusyError` if another driver, in this process or any other, holds it for a second.
  explicit DriverLock(const std::filesystem::path& dir);
  DriverLock(const DriverLock&) = delete;
  DriverLock& operator=(const DriverLock&) = delete;
  ~DriverLock();

  static bool is_held(const std::filesystem::path& dir);

 private:
  File file_;
};

}  // namespace rung::detail
