#pragma once

#include <filesystem>
#include <mutex>

namespace rung::detail {

/// A file that other nodes can start, and that holds the program which this process runs. So trials
/// of one run never differ in their code. Any thread may use it.
class OwnProgram {
 public:
  OwnProgram() = default;
  OwnProgram(const OwnProgram&) = delete;
  OwnProgram& operator=(const OwnProgram&) = delete;
  ~OwnProgram();

  /// The file that was started or, once that has been rebuilt, a copy that lasts as long as this.
  /// Throws `Error` if no copy can be made.
  std::filesystem::path file();

 private:
  std::mutex mutex_;
  std::filesystem::path copy_;
};

}  // namespace rung::detail
