#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "executors/attempt/attempt_spec.hpp"
#include "rung/value.hpp"
#include "session/path_claims.hpp"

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
  Start,     ///< A `StartOrder`.
  Refused,   ///< Why the worker cannot make the trainable.
  Report,    ///< `TrialNotes`, seconds, whether it can save, whether export; keys and values.
  Save,      ///< A directory, and the iteration.
  Export,    ///< The same.
  Written,   ///< An error or null, and `errno`.
  Verdict,   ///< Whether to go on, the iteration, and whether that is `max_t`.
  WantDir,   ///< Nothing.
  Dir,       ///< The trial's directory.
  Finished,  ///< `TrialNotes`, an error or null, and what it returned once dismissed or null.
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

/// Tells a worker to run one attempt.
struct StartOrder {
  /// Counts the worker's attempts from 1.
  std::int64_t serial = 0;
  /// How to make the trainable.
  Value recipe = {};
  /// A worker sees only its own GPUs, so they arrive numbered from 0.
  AttemptSpec spec = {};
  /// Whether the driver wants to know what is read from the config.
  bool is_config_watched = false;

  Value to_value() const;
  static StartOrder from_value(const Value& value);
};

/// What a trainable has done with its `Trial` since the worker's last message.
struct TrialNotes {
  TrialQueries queries = {};
  std::vector<std::string> paths_read = {};
  std::vector<std::string> warnings = {};
  std::vector<PathClaim> claims = {};

  Value to_value() const;
  static TrialNotes from_value(const Value& value);
};

/// An exception as a value, and back. Only the types that the driver tells apart survive.
Value encode_error(const std::exception_ptr& error);
[[noreturn]] void throw_encoded_error(const Value& error, std::string_view postscript = {});

}  // namespace rung::detail
