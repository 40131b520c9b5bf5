#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace rung::detail {

/// The counters that a checkpoint carries over.
struct Totals {
  std::int64_t iteration = 0;
  double seconds = 0;
  std::optional<std::int64_t> timesteps;
  std::optional<std::int64_t> episodes;
};

/// The driver of a trial. Its results all share one copy.
struct Origin {
  std::int64_t index = 0;
  std::string id_prefix;
  std::int64_t pid = 0;
  std::string hostname;
  std::string node_ip;
};

struct NodeName {
  std::string hostname;
  std::string node_ip;
};

/// A result's automatic fields, kept as numbers so that a report builds no strings.
struct Stamp {
  static constexpr std::int64_t no_checkpoint = -1;
  static constexpr std::int64_t not_a_function = -2;

  std::int64_t trial = 0;
  std::int64_t step = 0;
  int attempt = 0;
  bool done = false;
  Totals totals;
  double seconds_this_step = 0;
  double seconds_since_restore = 0;
  std::int64_t iterations_since_restore = 0;
  std::int64_t timesteps_since_restore = 0;
  std::int64_t timestamp = 0;
  std::int64_t checkpoint = not_a_function;
  /// The worker or the program that ran it; 0 if the driver did.
  std::int64_t child_pid = 0;
  std::shared_ptr<const Origin> origin;
  /// Null if it ran on the driver's machine.
  std::shared_ptr<const NodeName> node;
};

}  // namespace rung::detail
