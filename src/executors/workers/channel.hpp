#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "os/process/descriptor.hpp"
#include "rung/value.hpp"

namespace rung::detail {

/// Carries values over a socket or a pipe, each as four bytes of length, little-endian, and then
/// CBOR.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Closed once the other side is.
  const Descriptor& descriptor() const { return socket_; }

  /// Blocks until it is sent. If the other side is gone, reading will tell.
  void send(const Value& message);

  /// Reads what there is, and blocks if there is nothing.
  void read();
  /// Drops what has been read up to the end of `mark`. False, and nothing dropped, if it has not
  /// come.
  bool skip_past(std::string_view mark);
  /// The next message among what has been read. Throws `InputError` if it is garbled.
  std::optional<Value> take();
  /// Blocks for the next message; nothing if the other side is gone.
  std::optional<Value> receive();

  void close() { socket_.close(); }

 private:
  Descriptor socket_;
  std::string outgoing_;
  std::string incoming_;
};

}  // namespace rung::detail
