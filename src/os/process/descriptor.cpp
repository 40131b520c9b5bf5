#include "os/process/descriptor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <system_error>
#include <vector>

#include "rung/error.hpp"

namespace rung::detail {

void throw_system_error(const std::string& action) {
  const std::error_code cause(errno, std::generic_category());
  throw Error(fmt::format("could not {}: {}", action, cause.message()));
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  if (this != &other) {
    close();
    number_ = std::exchange(other.number_, -1);
  }
  return *this;
}

void Descriptor::close() {
  if (number_ >= 0) {
    ::close(std::exchange(number_, -1));
  }
}

std::string_view Descriptor::read_some() {
  static thread_local std::vector<char> buffer(std::size_t{64} << 10U);
  while (number_ >= 0) {
    const ssize_t count = ::read(number_, buffer.data(), buffer.size());
    if (count > 0) {
      return {buffer.data(), static_cast<std::size_t>(count)};
    }
    if (count < 0 && errno == EAGAIN) {
      break;
    }
    if (count == 0 || errno != EINTR) {
      close();
    }
  }
  return {};
}

DescriptorPair make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_system_error("make a pipe");
  }
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {.ours = Descriptor(ends[0]), .theirs = Descriptor(ends[1])};
}

DescriptorPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("make a socket pair");
  }
  return {.ours = Descriptor(ends[0]), .theirs = Descriptor(ends[1])};
}

Bell::Bell() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!descriptor_) {
    throw_system_error("make an event descriptor");
  }
}

void Bell::ring() const { ::eventfd_write(descriptor_.number(), 1); }

void Bell::silence() const {
  eventfd_t count = 0;
  ::eventfd_read(descriptor_.number(), &count);
}

unsigned wait_for_input(std::initializer_list<const Descriptor*> descriptors,
                        std::optional<double> timeout_seconds) {
  using Clock = std::chrono::steady_clock;
  std::array<pollfd, 8> watched{};
  std::size_t count = 0;
  for (const Descriptor* descriptor : descriptors) {
    watched.at(count++) = {.fd = descriptor->number(), .events = POLLIN, .revents = 0};
  }
  const Clock::time_point began = timeout_seconds ? Clock::now() : Clock::time_point();
  for (double waited = 0;; waited = std::chrono::duration<double>(Clock::now() - began).count()) {
    const double milliseconds =
        timeout_seconds ? std::clamp(std::ceil((*timeout_seconds - waited) * 1e3), 0.0, 2e9) : -1;
    if (::poll(watched.data(), count, static_cast<int>(milliseconds)) >= 0) {
      break;
    }
    if (errno != EINTR) {
      throw_system_error("wait for a child process");
    }
  }
  unsigned ready = 0;
  for (std::size_t i = 0; i < count; ++i) {
    ready |= watched.at(i).revents != 0 ? 1U << i : 0U;
  }
  return ready;
}

}  // namespace rung::detail
