#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/value.hpp"

namespace rung::detail {

/// A regular expression whose groups are result fields. Any number of threads may use one.
class MetricPattern {
 public:
  /// Throws `InputError` if it is not valid, if it has no named group and not exactly one other,
  /// or if rung was built without PCRE2.
  explicit MetricPattern(std::string pattern);

  /// The text of each group that took part in the line's first match, by name. A sole unnamed
  /// group has the empty name. The line must be valid UTF-8. Throws `InputError` if the search
  /// takes too long.
  std::optional<std::vector<Field>> match(std::string_view line) const;

 private:
  struct Compiled;

  std::string pattern_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace rung::detail
