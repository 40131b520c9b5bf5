#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace fashion {

struct Flags {
  std::filesystem::path local_dir = "rung_results";
  std::filesystem::path data = "/usr/share/datasets/fashion-mnist";
  int trials = 24;
  int epochs = 16;
  std::size_t images = 60'000;
  /// Only a cap: two recent cores finish the trials sooner.
  int time_budget_seconds = 140;
  std::uint64_t seed = 0;
  bool help = false;
};

/// Takes `--flag value` and `--flag=value`. Throws `rung::InputError`.
Flags parse_flags(std::span<const std::string_view> arguments);

std::string usage();

}  // namespace fashion
