#include "os/process/inherited_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace rung::detail {
namespace {

/// A line of /proc/self/maps.
struct Mapping {
  explicit Mapping(std::string_view line)
      : is_file(line.find('/') != std::string_view::npos),
        is_heap(line.ends_with("[heap]") || line.ends_with(" rw-p 00000000 00:00 0 ")) {
    const char* dash = std::from_chars(line.data(), line.data() + line.size(), start, 16).ptr;
    std::from_chars(dash + 1, line.data() + line.size(), end, 16);
  }

  bool holds(const void* object) const {
    const auto address = reinterpret_cast<std::uintptr_t>(object);
    return start <= address && address < end;
  }

  bool is_file;
  bool is_heap;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
};

void drop_unless_needed(const Mapping& mapping, std::uintptr_t end_of_last_file) {
  // The loader keeps its tables in smaller ones.
  constexpr std::uintptr_t least_bytes = std::uintptr_t{1} << 20U;
  // A library's zeroed variables come straight after its file.
  const bool is_needed =
      mapping.start == end_of_last_file || mapping.holds(&mapping) || mapping.holds(&errno);
  if (mapping.is_heap && mapping.end - mapping.start >= least_bytes && !is_needed) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel knows where the heaps are.
    ::madvise(reinterpret_cast<void*>(mapping.start), mapping.end - mapping.start, MADV_DONTNEED);
  }
}

}  // namespace

void drop_inherited_memory() {
  // A sanitizer keeps its own state in such memory.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr bool is_sanitized = true;
#else
  constexpr bool is_sanitized = false;
#endif
  const int maps = is_sanitized ? -1 : ::open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  std::array<char, 4096> chunk{};
  // The start of a line says all that is needed.
  std::array<char, 128> line{};
  std::size_t length = 0;
  std::uintptr_t end_of_last_file = 0;
  for (ssize_t count = 0; (count = ::read(maps, chunk.data(), chunk.size())) > 0;) {
    for (const char c : std::string_view(chunk.data(), static_cast<std::size_t>(count))) {
      if (c == '\n') {
        const Mapping mapping(std::string_view(line.data(), length));
        drop_unless_needed(mapping, end_of_last_file);
        end_of_last_file = mapping.is_file ? mapping.end : end_of_last_file;
        length = 0;
      } else if (length < line.size()) {
        line[length++] = c;
      }
    }
  }
  ::close(maps);
}

}  // namespace rung::detail
