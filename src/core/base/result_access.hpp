#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/result.hpp"

namespace rung::detail {

struct ResultAccess {
  /// After a change through this, a large result needs `fields(result).index()`.
  static std::vector<Field>& reported(Result& result) { return result.reported_.edit(); }
  static FieldList& fields(Result& result) { return result.reported_; }
  static const FieldList& fields(const Result& result) { return result.reported_; }
  static std::optional<Stamp>& stamp(Result& result) { return result.stamp_; }
  static const std::optional<Stamp>& stamp(const Result& result) { return result.stamp_; }
};

/// The automatic fields of a result that has been reported.
const Stamp& stamp_of(const Result& result);
Stamp& stamp_of(Result& result);

/// For a closing result, which sums up the last step. As one more iteration it would put its trial
/// ahead of one that was stopped at that step. It keeps an iteration of its own.
Result at_iteration(Result result, std::int64_t iteration);

bool is_automatic_field(std::string_view key);

std::vector<std::string> keys_of(const Result& result);

/// Ray's form of a trial id: `5f1c2_00007`.
std::string trial_label(std::string_view prefix, std::int64_t trial);

/// `checkpoint_000003`.
std::string checkpoint_dir_name(std::int64_t index);

}  // namespace rung::detail
