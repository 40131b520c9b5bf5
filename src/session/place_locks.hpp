#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "os/process/descriptor.hpp"

namespace rung::detail {

/// Shows other runs on this machine where this one's programs save. Each place is a shared lock on
/// one byte of the root directory, so no file is made, and the locks go when their process does.
class PlaceLocks {
 public:
  void hold(std::string_view place);
  bool is_held_by_another(std::string_view place) const;
  void release_all();

 private:
  Descriptor root_;
  /// The oldest first.
  std::deque<std::int64_t> held_;
};

}  // namespace rung::detail
