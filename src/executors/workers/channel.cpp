#include "executors/workers/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string_view>

#include "core/base/cbor.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t length_bytes = 4;
/// Above the largest result that the engine takes, so that it is the engine which refuses.
constexpr std::size_t max_message_bytes = std::size_t{256} << 20U;

}  // namespace

void Channel::send(const Value& message) {
  outgoing_.assign(length_bytes, '\0');
  CborWriter(outgoing_).value(message);
  const std::size_t length = outgoing_.size() - length_bytes;
  if (length > max_message_bytes) {
    throw InputError(
        "a result or a config is too large to pass between processes; write large "
        "data into the trial's directory");
  }
  for (std::size_t i = 0; i < length_bytes; ++i) {
    outgoing_[i] = static_cast<char>(length >> (8 * i));
  }
  for (std::string_view rest = outgoing_; !rest.empty();) {
    ssize_t count = ::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == ENOTSOCK) {
      count = ::write(socket_.number(), rest.data(), rest.size());
    }
    if (count >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return;
    }
  }
}

void Channel::read() { incoming_ += socket_.read_some(); }

bool Channel::skip_past(std::string_view mark) {
  const std::size_t at = incoming_.find(mark);
  incoming_.erase(0, at == std::string::npos ? 0 : at + mark.size());
  return at != std::string::npos;
}

std::optional<Value> Channel::take() {
  if (incoming_.size() < length_bytes) {
    return std::nullopt;
  }
  std::size_t length = 0;
  for (std::size_t i = 0; i < length_bytes; ++i) {
    length |= std::size_t{static_cast<unsigned char>(incoming_[i])} << (8 * i);
  }
  if (length > max_message_bytes) {
    throw InputError("its length is impossible");
  }
  if (incoming_.size() < length_bytes + length) {
    return std::nullopt;
  }
  Value message = read_cbor(std::string_view(incoming_).substr(length_bytes, length));
  incoming_.erase(0, length_bytes + length);
  return message;
}

std::optional<Value> Channel::receive() {
  std::optional<Value> message = take();
  while (!message && socket_) {
    read();
    message = take();
  }
  return message;
}

}  // namespace rung::detail
