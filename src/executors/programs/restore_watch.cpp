#include "executors/programs/restore_watch.hpp"

#include <sys/inotify.h>

#include <utility>
#include <vector>

#include "os/files/files.hpp"

namespace rung::detail {
namespace {

/// A watch on a directory covers the files in it, but not its subdirectories, nor where links lead.
std::vector<std::filesystem::path> places_to_watch(const std::filesystem::path& checkpoint) {
  std::vector<std::filesystem::path> places = {checkpoint};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(checkpoint)) {
    if (entry.is_symlink() || entry.is_directory()) {
      places.push_back(entry.path());
    }
  }
  return places;
}

}  // namespace

RestoreWatch::RestoreWatch(const std::optional<std::filesystem::path>& checkpoint) {
  std::vector<std::filesystem::path> places;
  try {
    // The program may read it on another machine, which inotify does not see.
    if (!checkpoint || is_on_network(*checkpoint)) {
      return;
    }
    places = places_to_watch(*checkpoint);
  } catch (const std::exception&) {
    return;  // The program will find out what is wrong with it.
  }
  Descriptor events(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  for (const std::filesystem::path& place : places) {
    if (::inotify_add_watch(events.number(), place.c_str(), IN_OPEN) < 0) {
      return;
    }
  }
  events_ = std::move(events);
}

bool RestoreWatch::take_verdict() {
  const Descriptor events = std::move(events_);
  return !events || wait_for_input({&events}, 0) != 0;
}

}  // namespace rung::detail
