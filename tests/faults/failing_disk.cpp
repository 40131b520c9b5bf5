// For LD_PRELOAD. `RUNG_TEST_DISK="ERRNO FIRST LAST DIR"` makes the calls that change anything
// below DIR fail, from the FIRST to the LAST of them. It prints `injected CALL PATH` at the first.

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <sstream>
#include <string>
#include <string_view>

namespace {

struct Failures {
  Failures() {
    const char* const given = secure_getenv("RUNG_TEST_DISK");
    std::istringstream words(given != nullptr ? given : "");
    std::getline(words >> cause >> first >> last >> std::ws, dir);
  }

  int cause = 0;
  long first = -1;
  long last = -1;
  std::string dir;
  std::atomic<long> calls = 0;
};

bool fails(std::string_view call, std::string_view path) {
  // Never destroyed, since writes go on while the process exits.
  static Failures& plan = *new Failures();
  if (!path.starts_with(plan.dir)) {
    return false;
  }
  const long number = plan.calls++;
  if (number == plan.first) {
    const std::string line = "injected " + std::string(call) + ' ' + std::string(path) + '\n';
    ::syscall(SYS_write, STDOUT_FILENO, line.data(), line.size());
  }
  if (number < plan.first || number > plan.last) {
    return false;
  }
  errno = plan.cause;
  return true;
}

bool fails(std::string_view call, int descriptor) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return ::readlink(link.c_str(), path.data(), path.size() - 1) > 0 && fails(call, path.data());
}

/// Stands in for a function of the C library whose first argument says where it acts.
template <class Place, class... Arguments>
long unless_it_fails(std::string_view call, Place place, long number, Arguments... arguments) {
  return fails(call, place) ? -1 : ::syscall(number, arguments...);
}

constexpr int working_directory = -100;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" {

ssize_t write(int file, const void* bytes, size_t size) {
  return unless_it_fails("write", file, SYS_write, file, bytes, size);
}

ssize_t writev(int file, const iovec* parts, int count) {
  return unless_it_fails("write", file, SYS_writev, file, parts, count);
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  return unless_it_fails("write", file, SYS_pwrite64, file, bytes, size, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return pwrite64(file, bytes, size, offset);
}

int fsync(int file) { return static_cast<int>(unless_it_fails("sync", file, SYS_fsync, file)); }

int fdatasync(int file) { return fsync(file); }

int ftruncate64(int file, off64_t size) noexcept {
  return static_cast<int>(unless_it_fails("truncate", file, SYS_ftruncate, file, size));
}

int ftruncate(int file, off_t size) noexcept { return ftruncate64(file, size); }

int rename(const char* from, const char* to) noexcept {
  return static_cast<int>(unless_it_fails("rename", from, SYS_renameat2, working_directory, from,
                                          working_directory, to, 0));
}

int mkdir(const char* path, mode_t mode) noexcept {
  return static_cast<int>(
      unless_it_fails("mkdir", path, SYS_mkdirat, working_directory, path, mode));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
