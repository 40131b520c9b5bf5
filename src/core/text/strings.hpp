#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/error.hpp"
#include "rung/value.hpp"

namespace rung::detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The text with U+FFFD in place of each byte that is not part of well-formed UTF-8.
std::string valid_utf8(std::string_view text);

/// At most `bytes` of the text, without splitting a UTF-8 character.
std::string_view cut(std::string_view text, std::size_t bytes);

/// A value for a message: its JSON, cut short if it is long.
std::string brief(const Value& value);

/// `'text'`, for a message.
std::string in_quotes(std::string_view text);

/// A number with zeros in front, up to `width` digits.
std::string zero_padded(std::int64_t number, std::size_t width);

/// A real to so many significant digits.
std::string significant(double number, int digits);

/// Local time as Ray writes it: `2026-01-31_23-59-59`.
const std::string& local_date(std::int64_t unix_seconds);

/// How many characters must be changed, added, removed or swapped, ignoring case.
std::size_t edit_distance(std::string_view left, std::string_view right);

std::optional<std::string> nearest_name(std::string_view wanted,
                                        const std::vector<std::string>& known);

/// The nearest, if it is near enough for `wanted` to be a slip.
std::optional<std::string> intended_name(std::string_view wanted,
                                         const std::vector<std::string>& known);

/// The type and the message of anything that can be thrown.
std::string describe(const std::exception_ptr& error);

}  // namespace rung::detail
