#pragma once

// How rung talks to a process that steps some copies of an environment.
//
// A packet is two 32-bit lengths, JSON of the first and bytes of the second. An empty one asks to
// step the copies that are due, and an empty answer says that it is done. Any other request names
// its `call`: `open` (which gives the spaces), `share`, `reset`, `save`, `restore` or `render`. The
// answer has a `value`, or else text under `refused`, `unknown`, `missing`, `unfit` or `failed`.
// Actions, observations and outcomes lie in shared memory.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "rung/rl/environment.hpp"

namespace rung::rl::detail {

/// The descriptors of the socket and of the shared memory, in the simulator's process.
inline constexpr int channel_descriptor = 3;
inline constexpr int memory_descriptor = 4;

struct Packet {
  Value content = {};
  std::string bytes = {};
};

/// Ignores failure, which the next `receive_packet` reports.
void send_packet(int socket, const Packet& packet);
/// Nothing if the other side is gone, or if the socket's timeout has passed, which leaves `EAGAIN`.
std::optional<Packet> receive_packet(int socket);

/// The shared memory, with a row of each column for every copy.
class SharedRows {
 public:
  /// Resizes the file to fit the columns, and maps it.
  SharedRows(int file, const EnvironmentSpec& spaces, std::size_t copies, bool observes_bytes);
  SharedRows(const SharedRows&) = delete;
  SharedRows& operator=(const SharedRows&) = delete;
  ~SharedRows();

  /// Each column's `shape`, `dtype` and `offset`, as NumPy takes them.
  Value describe() const;

  std::uint8_t& is_due(std::size_t copy) const { return *row<std::uint8_t>(due_, copy).data(); }
  std::span<float> action(std::size_t copy) const { return row<float>(actions_, copy); }
  Outcome outcome(std::size_t copy) const;
  void set_outcome(std::size_t copy, const Outcome& outcome) const;
  /// Only without `observes_bytes`.
  std::span<float> observation(std::size_t copy) const { return row<float>(observations_, copy); }
  void read_observation(std::size_t copy, std::span<float> to) const;

 private:
  struct Column {
    std::size_t offset = 0;
    std::size_t size = 0;
    std::size_t item_bytes = 0;
  };

  Column add_column(std::size_t size, std::size_t item_bytes);

  template <class T>
  std::span<T> row(const Column& column, std::size_t copy) const {
    void* const first = static_cast<std::byte*>(memory_) + column.offset;
    return {static_cast<T*>(first) + copy * column.size, column.size};
  }

  std::size_t copies_;
  std::size_t bytes_ = 0;
  Column due_, actions_, outcomes_, observations_;
  void* memory_ = nullptr;
};

}  // namespace rung::rl::detail
