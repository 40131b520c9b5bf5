#include "os/process/child_output.hpp"

#include <fcntl.h>

#include <cstdio>

#include "core/text/strings.hpp"
#include "os/process/quiet_signals.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t tail_bytes = 4096;

void open_log(std::optional<File>& file, const std::filesystem::path& path) {
  make_directories(path.parent_path());
  file.emplace(path, O_WRONLY | O_CREAT | O_APPEND);
}

}  // namespace

ChildOutput::ChildOutput(const std::filesystem::path& stdout_file,
                         const std::filesystem::path& stderr_file) {
  if (!stdout_file.empty()) {
    open_log(stdout_, stdout_file);
  }
  if (!stderr_file.empty()) {
    open_log(stderr_, stderr_file);
  }
}

void ChildOutput::write(bool is_error, std::string_view bytes) {
  if (bytes.empty()) {
    return;
  }
  if (sink_) {
    sink_(is_error, bytes);
  } else if (const std::optional<File>& file = is_error ? stderr_ : stdout_) {
    file->write(bytes);
  } else {
    write_if_open(is_error ? stderr : stdout, bytes);
  }
}

void ChildOutput::write_out(std::string_view bytes) { write(false, bytes); }

void ChildOutput::write_err(std::string_view bytes) {
  stderr_tail_ += bytes;
  if (stderr_tail_.size() > tail_bytes) {
    stderr_tail_.erase(0, stderr_tail_.size() - tail_bytes);
    is_tail_cut_ = true;
  }
  write(true, bytes);
}

void ChildOutput::drain(Child& child) {
  // A pipe holds at most 1 MiB. Beyond that, something is still writing and might never stop.
  for (int reads = 0; reads < 16; ++reads) {
    const std::string_view out = child.out().read_some();
    write_out(out);
    const std::string_view err = child.err().read_some();
    write_err(err);
    if (out.empty() && err.empty()) {
      return;
    }
  }
}

std::string ChildOutput::last_words() const {
  std::string_view tail = stderr_tail_;
  tail = tail.substr(0, tail.find_last_not_of(" \t\r\n") + 1);
  // The first line has lost its start. It is dropped, unless it is long enough to hold the cause.
  if (const std::size_t line_end = tail.find('\n'); is_tail_cut_ && line_end < tail_bytes / 16) {
    tail.remove_prefix(line_end + 1);
  }
  return tail.empty() ? "" : "\nThe end of its stderr:\n" + valid_utf8(tail);
}

}  // namespace rung::detail
