#include "session/place_locks.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <string>
#include <utility>

#include "rung/random.hpp"

namespace rung::detail {
namespace {

/// The kernel searches all of a file's locks at each call.
constexpr std::size_t most_held_places = 1024;

std::int64_t byte_for(std::string_view place) {
  // Jobs that each have a private /tmp do not share what is below it.
  struct stat top = {};
  ::stat(std::string(place.substr(0, place.find('/', 1))).c_str(), &top);
  return static_cast<std::int64_t>(derive_seed(derive_seed(top.st_dev, top.st_ino), place) >> 2U);
}

/// Returns the type that fcntl(2) leaves in the request, or `F_UNLCK` if the call fails.
short lock_byte(const Descriptor& file, int command, short type, std::int64_t byte) {
  struct flock request = {};
  request.l_type = type;
  request.l_whence = SEEK_SET;
  request.l_start = byte;
  request.l_len = 1;
  return ::fcntl(file.number(), command, &request) == 0 ? request.l_type : short{F_UNLCK};
}

}  // namespace

void PlaceLocks::hold(std::string_view place) {
  if (!root_) {
    root_ = Descriptor(::open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  }
  const std::int64_t byte = byte_for(place);
  std::erase(held_, byte);
  held_.push_back(byte);
  lock_byte(root_, F_OFD_SETLK, F_RDLCK, byte);
  if (held_.size() > most_held_places) {
    lock_byte(root_, F_OFD_SETLK, F_UNLCK, held_.front());
    held_.pop_front();
  }
}

bool PlaceLocks::is_held_by_another(std::string_view place) const {
  return lock_byte(root_, F_OFD_GETLK, F_WRLCK, byte_for(place)) != F_UNLCK;
}

void PlaceLocks::release_all() {
  // Closing would not do, since a fork may have the descriptor too.
  for (const std::int64_t byte : std::exchange(held_, {})) {
    lock_byte(root_, F_OFD_SETLK, F_UNLCK, byte);
  }
}

}  // namespace rung::detail
