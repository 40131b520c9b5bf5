#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/engine/events.hpp"

namespace rung::detail {

/// An event as it is stored. docs/storage.md describes the payloads.
struct Row {
  std::int64_t seq = 0;
  double time = 0;
  std::int64_t kind = 0;
  TrialId trial = no_trial;
  std::int64_t previous = 0;
  /// The step of a result, and otherwise 0.
  std::int64_t step = 0;
  std::string_view payload = {};

  template <class Kind>
  bool is() const {
    return std::cmp_equal(kind, Event::What(Kind()).index());
  }
};

/// Indexed by `Origin::index`.
using Origins = std::vector<std::shared_ptr<const Origin>>;

/// The row's payload lives in `buffer`.
Row encode(const Event& event, std::string& buffer);
/// Throws `InputError` if the row makes no sense.
Event decode(const Row& row, const Origins& origins);
/// The `Origin::index` that `decode` needs for a result's row. Throws as `decode` does.
std::size_t origin_named_by(const Row& result);

/// SQLite notices damage to its own structures, but not to the data in them.
std::uint32_t checksum(const Row& row);

}  // namespace rung::detail
