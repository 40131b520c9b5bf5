#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "os/files/files.hpp"
#include "os/process/child.hpp"

namespace rung::detail {

/// Where a child's output goes during one attempt. It remembers the end of stderr. Writing throws
/// `StorageError` if a file cannot take it.
class ChildOutput {
 public:
  /// Passes it on to this process's own stdout and stderr, for as long as they take it.
  ChildOutput() = default;
  using Sink = std::function<void(bool is_error, std::string_view bytes)>;
  explicit ChildOutput(Sink sink) : sink_(std::move(sink)) {}
  /// Appends to two files, which may be the same. Without a path, that stream is passed on.
  ChildOutput(const std::filesystem::path& stdout_file, const std::filesystem::path& stderr_file);

  void write_out(std::string_view bytes);
  void write_err(std::string_view bytes);
  /// Writes what the child's pipes hold by now.
  void drain(Child& child);

  /// For the end of an error: a heading and the last 4 KiB of stderr, or nothing if it had none.
  std::string last_words() const;

 private:
  void write(bool is_error, std::string_view bytes);

  Sink sink_;
  std::optional<File> stdout_;
  std::optional<File> stderr_;
  std::string stderr_tail_;
  bool is_tail_cut_ = false;
};

}  // namespace rung::detail
