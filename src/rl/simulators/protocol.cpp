#include "rl/simulators/protocol.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "os/process/descriptor.hpp"
#include "rl/base/metadata.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

using Lengths = std::array<std::uint32_t, 2>;

constexpr std::uint32_t longest_part = 1U << 30U;

bool receive_all(int socket, std::span<std::byte> rest) {
  while (!rest.empty()) {
    if (const ssize_t count = ::recv(socket, rest.data(), rest.size(), 0); count > 0) {
      rest = rest.subspan(static_cast<std::size_t>(count));
    } else if (count == 0) {
      // The caller uses errno to tell a closed socket from a timeout.
      errno = 0;
      return false;
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

/// A thread that sleeps in `recv` is also woken, for nothing, when the other side reads what it was
/// sent. One in `poll` is not. Beyond a short wait, that cost no longer matters.
void wait_briefly_for_input(int socket) {
  constexpr int milliseconds = 20;
  pollfd watched{.fd = socket, .events = POLLIN, .revents = 0};
  ::poll(&watched, 1, milliseconds);
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void widen_with_avx2(std::span<const std::uint8_t> bytes, float* to) {
  for (const std::uint8_t level : bytes) {
    *to++ = level;
  }
}
#endif

void widen(std::span<const std::uint8_t> bytes, float* to) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    widen_with_avx2(bytes, to);
    return;
  }
#endif
  std::ranges::copy(bytes, to);
}

}  // namespace

void send_packet(int socket, const Packet& packet) {
  const std::string text = packet.content.is_null() ? "" : metadata_to_json(packet.content);
  const Lengths lengths{static_cast<std::uint32_t>(text.size()),
                        static_cast<std::uint32_t>(packet.bytes.size())};
  std::string all(reinterpret_cast<const char*>(lengths.data()), sizeof(lengths));
  all.append(text).append(packet.bytes);
  for (std::string_view rest = all; !rest.empty();) {
    if (const ssize_t count = ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL); count > 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      return;
    }
  }
}

std::optional<Packet> receive_packet(int socket) {
  wait_briefly_for_input(socket);
  Lengths lengths{};
  if (!receive_all(socket, std::as_writable_bytes(std::span(lengths)))) {
    return std::nullopt;
  }
  if (std::ranges::max(lengths) > longest_part) {
    throw Error("a simulator's answer is garbled");
  }
  std::string text(lengths[0], '\0');
  Packet packet{.bytes = std::string(lengths[1], '\0')};
  if (!receive_all(socket, std::as_writable_bytes(std::span(text))) ||
      !receive_all(socket, std::as_writable_bytes(std::span(packet.bytes)))) {
    return std::nullopt;
  }
  packet.content = text.empty() ? Value() : metadata_from_json(text);
  return packet;
}

SharedRows::SharedRows(int file, const EnvironmentSpec& spaces, std::size_t copies,
                       bool observes_bytes)
    : copies_(copies),
      due_(add_column(1, 1)),
      actions_(add_column(spaces.actions.size(), sizeof(float))),
      outcomes_(add_column(4, sizeof(double))),
      observations_(add_column(spaces.observations.size(), observes_bytes ? 1 : sizeof(float))) {
  if (::ftruncate(file, static_cast<off_t>(bytes_)) != 0) {
    rung::detail::throw_system_error("make room for the simulators' observations");
  }
  memory_ = ::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory_ == MAP_FAILED) {
    rung::detail::throw_system_error("share memory with the simulators");
  }
}

SharedRows::~SharedRows() { ::munmap(memory_, bytes_); }

SharedRows::Column SharedRows::add_column(std::size_t size, std::size_t item_bytes) {
  constexpr std::size_t line = 64;
  const Column column{.offset = bytes_, .size = size, .item_bytes = item_bytes};
  bytes_ += (copies_ * size * item_bytes + line - 1) / line * line;
  return column;
}

Value SharedRows::describe() const {
  const auto of = [&](const Column& column) -> Value {
    return {{"shape", std::vector{copies_, column.size}},
            {"dtype", column.item_bytes == 1 ? "u1" : 'f' + std::to_string(column.item_bytes)},
            {"offset", column.offset}};
  };
  return {{"due", of(due_)},
          {"actions", of(actions_)},
          {"outcomes", of(outcomes_)},
          {"observations", of(observations_)}};
}

Outcome SharedRows::outcome(std::size_t copy) const {
  const std::span<double> parts = row<double>(outcomes_, copy);
  return {parts[0], parts[1] != 0, parts[2] != 0, parts[3] != 0};
}

void SharedRows::set_outcome(std::size_t copy, const Outcome& outcome) const {
  std::ranges::copy(std::array{outcome.reward, outcome.terminated ? 1.0 : 0,
                               outcome.truncated ? 1.0 : 0, outcome.lost_life ? 1.0 : 0},
                    row<double>(outcomes_, copy).begin());
}

void SharedRows::read_observation(std::size_t copy, std::span<float> to) const {
  if (observations_.item_bytes == 1) {
    widen(row<std::uint8_t>(observations_, copy), to.data());
  } else {
    std::ranges::copy(observation(copy), to.begin());
  }
}

}  // namespace rung::rl::detail
