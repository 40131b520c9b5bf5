#include "executors/slurm/own_program.hpp"

#include <fmt/core.h>

#include <random>
#include <string>
#include <string_view>

#include "rung/error.hpp"

namespace rung::detail {

OwnProgram::~OwnProgram() {
  std::error_code ignored;
  std::filesystem::remove(copy_, ignored);
}

std::filesystem::path OwnProgram::file() {
  const std::scoped_lock lock(mutex_);
  if (!copy_.empty()) {
    return copy_;
  }
  constexpr std::string_view running = "/proc/self/exe";
  constexpr std::string_view mark = " (deleted)";
  const std::string link = std::filesystem::read_symlink(running);
  std::filesystem::path started =
      link.substr(0, link.size() - (link.ends_with(mark) ? mark.size() : 0));
  std::error_code cause;
  if (std::filesystem::equivalent(running, started, cause)) {
    return started;
  }
  // In the same directory all nodes see it, and it finds its libraries.
  std::filesystem::path copy = started;
  copy.replace_filename(".rung-" + std::to_string(std::random_device()()));
  if (!std::filesystem::copy_file(running, copy, cause)) {
    const std::string why = cause.message();
    std::filesystem::remove(copy, cause);
    throw Error(
        fmt::format("{} has been replaced during the run, and the old program cannot be put beside "
                    "it for new workers: {}; resume to carry on with the new one",
                    started.string(), why));
  }
  copy_ = copy;
  return copy;
}

}  // namespace rung::detail
