#pragma once

#include <string>

#include "rung/value.hpp"

// Forms for the ranges that other tuners have. Each gives null for arguments that make no sense.

namespace rung::detail {

bool is_numeric(const Value& value);

/// `{name: arguments}`, for one of rung's distributions.
Value distribution_form(const std::string& name, const Value::List& arguments);

/// Both bounds are included.
Value interval_form(const Value& low, const Value& high, bool is_integer, bool is_log);

/// The multiples of `q` between the bounds, which need not be multiples themselves.
Value multiples_form(const Value& low, const Value& high, const Value& q, bool is_integer,
                     bool is_log);

/// `low`, `low + step` and so on, up to `high`.
Value steps_form(const Value& low, const Value& high, const Value& step, bool includes_high);

/// A number without the noise of its last digits.
Value tidy_number(double number);

}  // namespace rung::detail
