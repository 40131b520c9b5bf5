#include "storage/sqlite/driver_lock.hpp"

#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "core/base/refusals.hpp"
#include "os/process/countdown.hpp"

namespace rung::detail {
namespace {

constexpr const char* file_name = "rung.lock";
/// The lock outlasts a kill while the driver's memory is freed, and until a keeper that it has just
/// forked closes the file.
constexpr double seconds_to_wait_for_a_dying_driver = 1;

struct flock whole_file() {
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  return range;
}

}  // namespace

// Locks of an open file description, unlike plain POSIX ones, also keep threads apart; unlike
// those of flock(2), they can be looked at without being taken.

DriverLock::DriverLock(const std::filesystem::path& dir)
    : file_(dir / file_name, O_RDWR | O_CREAT) {
  struct flock range = whole_file();
  const Countdown patience(seconds_to_wait_for_a_dying_driver);
  while (::fcntl(file_.descriptor(), F_OFD_SETLK, &range) != 0) {
    if (const int cause = errno; cause != EAGAIN && cause != EACCES) {
      throw storage_error("lock", dir / file_name, {cause, std::generic_category()});
    }
    if (patience.seconds_left() <= 0) {
      throw BusyError(name_taken("another driver is running the experiment in " + dir.string(),
                                 {.text = "wait for it to end"}));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

DriverLock::~DriverLock() {
  // Closing the file is not enough while a process that the host forked still has it open.
  struct flock range = whole_file();
  range.l_type = F_UNLCK;
  ::fcntl(file_.descriptor(), F_OFD_SETLK, &range);
}

bool DriverLock::is_held(const std::filesystem::path& dir) {
  std::error_code ignored;
  if (!std::filesystem::exists(dir / file_name, ignored)) {
    return false;
  }
  const File file(dir / file_name, O_RDONLY);
  struct flock range = whole_file();
  return ::fcntl(file.descriptor(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace rung::detail
