#include "os/machine/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string_view>
#include <thread>
#include <vector>

namespace rung::detail {
namespace {

namespace fs = std::filesystem;

std::string read_text(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return std::move(text).str();
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

bool lists(std::string_view commas, std::string_view item) {
  return std::ranges::count(split(commas, ','), item) > 0;
}

/// The number that the text starts with; -1 for a word such as `max`.
std::int64_t leading_number(std::string_view text, int base = 10) {
  std::int64_t number = -1;
  std::from_chars(text.begin(), text.end(), number, base);
  return number;
}

/// The mount table writes a space as `\040`.
std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_code = text.size() >= 4 && text.front() == '\\';
    plain += is_code ? static_cast<char>(leading_number(text.substr(1, 3), 8)) : text.front();
    text.remove_prefix(is_code ? 4 : 1);
  }
  return plain;
}

/// This process's group under a version 1 controller, or under version 2 if that is empty.
fs::path own_group(std::string_view memberships, std::string_view controller) {
  for (std::string_view line : split(memberships, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    if (controller.empty() ? controllers.empty() : lists(controllers, controller)) {
      return line.substr(line.find(':') + 1);
    }
  }
  return {};
}

/// The directories of this process's control groups, and of their parents, which limit it too.
std::vector<fs::path> group_dirs(const fs::path& root, std::string_view controller) {
  const std::string memberships = read_text(root / "proc/self/cgroup");
  const std::string mounts = read_text(root / "proc/self/mountinfo");
  std::vector<fs::path> dirs;
  for (const std::string_view line : split(mounts, '\n')) {
    const bool is_v2 = line.find(" - cgroup2 ") != std::string_view::npos;
    if (!is_v2 && line.find(" - cgroup ") == std::string_view::npos) {
      continue;
    }
    // id parent device subtree mount-point ... - type source options
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 5 || !(is_v2 || lists(words.back(), controller))) {
      continue;
    }
    dirs.push_back(root / fs::path(unescape(words[4])).relative_path());
    // A container mounts only its own subtree, which its group's path may still spell out.
    const fs::path group = own_group(memberships, is_v2 ? "" : controller);
    for (const fs::path& part : group.lexically_relative(unescape(words[3]))) {
      if (part == "." || part == "..") {
        break;
      }
      dirs.push_back(dirs.back() / part);
    }
  }
  return dirs;
}

/// Not positive if there is no quota.
std::int64_t cpu_quota(const fs::path& dir) {
  const std::string both = read_text(dir / "cpu.max");
  const std::int64_t quota =
      leading_number(both.empty() ? read_text(dir / "cpu.cfs_quota_us") : both);
  if (quota <= 0) {
    return 0;
  }
  const std::int64_t period = leading_number(both.empty() ? read_text(dir / "cpu.cfs_period_us")
                                                          : both.substr(both.find(' ') + 1));
  return period > 0 ? ((quota - 1) / period) + 1 : 0;
}

int count_affinity_mask() {
  // One `cpu_set_t` holds 1,024 CPUs, and the call fails on a machine with more.
  std::array<cpu_set_t, 16> mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) == 0) {
    return CPU_COUNT_S(sizeof(mask), mask.data());
  }
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

Machine this_machine() {
  Machine machine{.cpus_in_affinity_mask = count_affinity_mask(),
                  .physical_memory_bytes =
                      static_cast<std::int64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE)};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): rung sets it only before threads start.
  if (const char* devices = std::getenv("CUDA_VISIBLE_DEVICES")) {
    machine.cuda_visible_devices = devices;
  }
  machine.ask_for_gpus = [] {
    static const std::optional<InstalledGpus> answer = ask_nvml();
    return answer;
  };
  return machine;
}

int usable_cpus(const Machine& machine) {
  int cpus = machine.cpus_in_affinity_mask;
  for (const fs::path& dir : group_dirs(machine.root, "cpu")) {
    if (const std::int64_t quota = cpu_quota(dir); quota > 0 && quota < cpus) {
      cpus = static_cast<int>(quota);
    }
  }
  return cpus;
}

std::int64_t usable_memory_bytes(const Machine& machine) {
  std::int64_t bytes = machine.physical_memory_bytes;
  for (const fs::path& dir : group_dirs(machine.root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (const std::int64_t limit = leading_number(read_text(dir / file)); limit > 0) {
        bytes = std::min(bytes, limit);
      }
    }
  }
  return bytes;
}

}  // namespace rung::detail
