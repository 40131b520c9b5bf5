#include "rl/base/new_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace rung::rl::detail {

std::filesystem::path make_new_file(const std::filesystem::path& wanted) {
  std::error_code shows_in_opening;
  std::filesystem::create_directories(wanted.parent_path(), shows_in_opening);
  std::filesystem::path file = wanted;
  for (int number = 2;; ++number) {
    const int made = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (made >= 0) {
      ::close(made);
      return file;
    }
    if (errno != EEXIST) {
      throw std::system_error(errno, std::generic_category());
    }
    file.replace_filename(
        fmt::format("{}-{}{}", wanted.stem().string(), number, wanted.extension().string()));
  }
}

}  // namespace rung::rl::detail
