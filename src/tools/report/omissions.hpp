#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "rung/value.hpp"

namespace rung::detail {

/// What a page has no room for, so that it can say so.
class Omissions {
 public:
  /// Nothing is noted if all are shown. `which` says which are, or where to find the rest.
  void note(std::string_view things, std::size_t shown, std::size_t all, std::string_view which);

  /// The text, or its two ends if it has more bytes than that.
  std::string shortened(std::string_view text, std::size_t most_bytes = 200);
  /// The same for text, and for a list or a map, which becomes text if it is long.
  Value shortened_value(const Value& value);

  Value to_value() const;

 private:
  Value::List notes_;
  std::size_t texts_ = 0;
  std::size_t whole_texts_ = 0;
};

}  // namespace rung::detail
