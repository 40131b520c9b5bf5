#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rung/error.hpp"

namespace rung::rl::detail {

/// Stores each distinct frame once, with a reference count. Frames are matched by content, because
/// recorded experience does not say which stacks overlap.
class FrameStore {
 public:
  std::size_t size() const { return numbers_.size(); }

  /// Adds a reference to the frame and returns its number, which a float holds exactly.
  std::size_t hold(std::span<const std::uint8_t> frame) {
    const std::string_view bytes(reinterpret_cast<const char*>(frame.data()), frame.size());
    const auto known = numbers_.find(bytes);
    const std::size_t number = known != numbers_.end() ? known->second : add(bytes);
    ++slots_[number].holders;
    return number;
  }

  void release(std::size_t number) {
    if (--slots_[number].holders == 0) {
      numbers_.erase(slots_[number].bytes);
      free_.push_back(number);
    }
  }

  std::span<const std::uint8_t> at(std::size_t number) const {
    const std::string& bytes = slots_[number].bytes;
    return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  }

 private:
  struct Slot {
    std::string bytes = {};
    std::size_t holders = 0;
  };

  std::size_t add(std::string_view bytes) {
    if (free_.empty()) {
      if (slots_.size() == std::size_t{1} << 24U) {
        throw InputError("a replay buffer holds at most 16,777,216 frames; lower its capacity");
      }
      free_.push_back(slots_.size());
      slots_.emplace_back();
    }
    const std::size_t number = free_.back();
    free_.pop_back();
    numbers_.emplace(slots_[number].bytes.assign(bytes), number);
    return number;
  }

  /// A deque, since the keys below point into it.
  std::deque<Slot> slots_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
  std::vector<std::size_t> free_;
};

}  // namespace rung::rl::detail
