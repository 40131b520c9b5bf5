#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rung/objective.hpp"
#include "rung/resources.hpp"
#include "rung/trial_info.hpp"

// How a driver and a worker talk. They are one program, so none of this needs to stay compatible.
//
// The worker opens with `Hello`. From then on the two take turns: `Start`, and until `Finished`
// any number of `Report`, `WantDir` and their answers. Only a stop request comes out of turn, and
// so has a socket of its own, which carries the attempt's `serial`.

namespace rung::detail {

/// Set in a worker's environment until `worker_main` has taken over.
inline constexpr const char* worker_variable = "RUNG_WORKER";
inline constexpr int worker_channel_descriptor = 3;
inline constexpr int worker_stops_descriptor = 4;

/// The first item of a message, which is a list. The comments give the other items.
enum class Message : std::int64_t {
  Hello,     ///< Nothing.
  Start,     ///< An `Errand`.
  Refused,   ///< Why the worker cannot make the trainable.
  Report,    ///< `Awareness`, seconds, whether it can save, whether export; keys and values.
  Save,      ///< A directory, and the iteration.
  Export,    ///< The same.
  Written,   ///< `Mishap` or null, and `errno`.
  Verdict,   ///< Whether to go on, and the iteration.
  WantDir,   ///< Nothing.
  Dir,       ///< The trial's directory.
  Finished,  ///< `Awareness`, `Mishap` or null, and what it returned once dismissed or null.
};

template <class Kind, class... Items>
Value::List message_items(Kind kind, Items&&... items) {
  Value::List list;
  list.reserve(1 + sizeof...(items));
  list.emplace_back(static_cast<std::int64_t>(kind));
  (list.emplace_back(std::forward<Items>(items)), ...);
  return list;
}

template <class Kind, class... Items>
Value message_of(Kind kind, Items&&... items) {
  return Value::list(message_items(kind, std::forward<Items>(items)...));
}

// These two throw `InputError` for a garbled message.
const Value& item_of(const Value& message, std::size_t position);
Message kind_of(const Value& message);

/// One attempt, for a worker to run.
struct Errand {
  /// Counts the worker's attempts from 1.
  std::int64_t serial = 0;
  Value recipe = {};
  TrialId id = 0;
  std::string name = {};
  Config config = {};
  /// Whether the driver wants to know what is read from the config.
  bool is_watched = false;
  Objective objective = Objective();
  std::uint32_t seed = 0;
  int attempt = 0;
  std::int64_t iteration = 0;
  Resources resources = {};
  int num_gpus = 0;
  std::optional<std::filesystem::path> restore_dir = {};

  Value to_value() const;
  static Errand from_value(const Value& value);
};

/// What a trial has asked about since the last message. The driver's `Trial` draws conclusions
/// from being asked, so it is asked the same.
struct Awareness {
  bool knows_where_it_is = false;
  bool may_heed_stop = false;
  std::vector<std::string> paths_read = {};
  std::vector<std::string> warnings = {};
  /// The members of each `PathClaim`.
  std::vector<std::vector<std::string>> claims = {};

  Value to_value() const;
  static Awareness from_value(const Value& value);
};

/// An exception as a value, and back. Only the types that the driver tells apart survive.
Value mishap_of(const std::exception_ptr& error);
[[noreturn]] void throw_mishap(const Value& mishap, std::string_view postscript = {});

}  // namespace rung::detail
