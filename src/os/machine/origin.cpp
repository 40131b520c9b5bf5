#include "os/machine/origin.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <ctime>
#include <memory>
#include <string>

namespace rung::detail {
namespace {

std::string first_outward_address() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) == 0) {
    const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, &::freeifaddrs);
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET &&
          (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
        sockaddr_in address{};
        std::memcpy(&address, entry->ifa_addr, sizeof(address));
        std::array<char, INET_ADDRSTRLEN> text{};
        ::inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
        return text.data();
      }
    }
  }
  return "127.0.0.1";
}

}  // namespace

Origin this_origin() {
  std::array<char, 256> hostname{};
  ::gethostname(hostname.data(), hostname.size() - 1);
  Origin origin;
  origin.pid = ::getpid();
  origin.hostname = hostname.data();
  origin.node_ip = first_outward_address();
  return origin;
}

std::int64_t unix_seconds_now() { return std::time(nullptr); }

}  // namespace rung::detail
