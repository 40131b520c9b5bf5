#include "core/space/range_forms.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdint>

#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"
#include "rung/distribution.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

/// What a quotient may be off by, and still count as whole.
constexpr double quotient_slack = 1e-9;

}  // namespace

bool is_numeric(const Value& value) {
  return value.kind() == Value::Kind::Integer || value.kind() == Value::Kind::Real;
}

Value tidy_number(double number) {
  const double tidy = parse_number<double>(significant(number, 12)).value_or(number);
  if (std::trunc(number) == number && std::abs(number) < 0x1p53) {
    return static_cast<std::int64_t>(number);
  }
  return tidy;
}

Value distribution_form(const std::string& name, const Value::List& arguments) {
  Value form{{name, arguments}};
  try {
    const Distribution checked(form);
  } catch (const InputError&) {
    return {};
  }
  return form;
}

Value interval_form(const Value& low, const Value& high, bool is_integer, bool is_log) {
  if (!is_integer) {
    return distribution_form(is_log ? "loguniform" : "uniform", {low, high});
  }
  return distribution_form(is_log ? "lograndint" : "randint",
                           {tidy_number(std::trunc(low.number().value_or(NAN))),
                            tidy_number(std::trunc(high.number().value_or(NAN)) + 1)});
}

Value multiples_form(const Value& low, const Value& high, const Value& q, bool is_integer,
                     bool is_log) {
  const double step = q.number().value_or(NAN);
  const double first = std::ceil((low.number().value_or(NAN) / step) - quotient_slack);
  const double last = std::floor((high.number().value_or(NAN) / step) + quotient_slack);
  return distribution_form(
      std::string(is_log ? "qlog" : "q") + (is_integer ? "randint" : "uniform"),
      {tidy_number(first * step), tidy_number(last * step), q});
}

Value steps_form(const Value& low, const Value& high, const Value& step, bool includes_high) {
  constexpr double most_listed = 100;
  const double start = low.number().value_or(NAN);
  const double stride = step.number().value_or(NAN);
  const double span = (high.number().value_or(NAN) - start) / stride;
  const double count =
      includes_high ? std::floor(span + quotient_slack) + 1 : std::ceil(span - quotient_slack);
  if (!std::isfinite(count) || count < 1) {
    return {};
  }
  const bool is_integer = low.kind() == Value::Kind::Integer && step.kind() == Value::Kind::Integer;
  const Value last = tidy_number(start + ((count - 1) * stride));
  if (is_integer && stride == 1) {
    return interval_form(low, last, true, false);
  }
  if (stride > 0 && count > 1 &&
      std::abs((start / stride) - std::round(start / stride)) < quotient_slack) {
    return multiples_form(low, last, step, is_integer, false);
  }
  if (count > most_listed) {
    return {{"eval", fmt::format("{} + {} * np.random.randint({})", to_string(low), to_string(step),
                                 to_string(tidy_number(count)))}};
  }
  Value::List options;
  for (int i = 0; i < count; ++i) {
    options.push_back(tidy_number(start + (i * stride)));
  }
  return {{"choice", options}};
}

}  // namespace rung::detail
