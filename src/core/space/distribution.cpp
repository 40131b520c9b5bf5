#include "rung/distribution.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>

#include "core/space/node.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/checks.hpp"
#include "rung/error.hpp"

namespace rung {
namespace {

using Shape = Distribution::Shape;
using detail::require;

struct Form {
  std::string_view name;
  Shape shape;
  bool integer;
  bool quantised;
};

constexpr auto forms = std::to_array<Form>({
    {"uniform", Shape::Uniform, false, false},
    {"quniform", Shape::Uniform, false, true},
    {"loguniform", Shape::LogUniform, false, false},
    {"qloguniform", Shape::LogUniform, false, true},
    {"randint", Shape::Uniform, true, false},
    {"qrandint", Shape::Uniform, true, true},
    {"lograndint", Shape::LogUniform, true, false},
    {"qlograndint", Shape::LogUniform, true, true},
    {"randn", Shape::Normal, false, false},
    {"qrandn", Shape::Normal, false, true},
});

std::string name_of(Shape shape, bool integer, bool quantised) {
  return std::string(std::ranges::find_if(forms, [&](const Form& form) {
                       return form.shape == shape && form.integer == integer &&
                              form.quantised == quantised;
                     })->name);
}

/// Searchers work in doubles, which hold integers exactly up to here.
constexpr double largest_integer = 0x1p53;

/// The arguments, with defaults for those that may be left out.
std::vector<double> read_arguments(const Form& form, const Value& given) {
  const std::string name(form.name);
  std::vector<double> arguments;
  for (const Value& item : given.items("the argument of " + name)) {
    const std::string what = "an argument of " + name;
    arguments.push_back(form.integer ? static_cast<double>(item.as<std::int64_t>(what))
                                     : item.as<double>(what));
    require(std::isfinite(arguments.back()), what, item, "finite");
    require(!form.integer || std::abs(arguments.back()) < largest_integer, what, item,
            "smaller than 2^53");
  }
  if (form.name == "randn" && arguments.empty()) {
    arguments.push_back(0);
  }
  if ((form.name == "randn" && arguments.size() == 1) ||
      (form.integer && form.quantised && arguments.size() == 2)) {
    arguments.push_back(1);
  }
  const std::string pair = form.shape == Shape::Normal ? "[mean, sd" : "[low, high";
  require(arguments.size() == (form.quantised ? 3 : 2), "the argument of " + name, given,
          pair + (form.quantised ? ", q]" : "]"));
  return arguments;
}

/// 3 * 0.1 is 0.30000000000000004, and the user means 0.3.
double without_noise(double number) {
  const std::string digits = detail::significant(number, 15);
  const std::string_view text = digits;
  std::from_chars(text.begin(), text.end(), number);
  return number + 0.0;  // Turns -0 into 0.
}

bool is_multiple(double number, double step) {
  const double steps = number / step;
  return std::abs(steps - std::nearbyint(steps)) <= 1e-9 * std::abs(steps);
}

Distribution make(const char* name, Value::List arguments) {
  return Distribution(Value{{name, Value::list(std::move(arguments))}});
}

}  // namespace

bool detail::is_distribution_name(std::string_view name) {
  return std::ranges::find(forms, name, &Form::name) != forms.end();
}

Distribution::Distribution(const Value& form) {
  const Value::Map& fields = form.fields("a distribution");
  require(fields.size() == 1 && detail::is_distribution_name(fields[0].key), "a distribution", form,
          "one name with its arguments, such as {\"uniform\": [0, 1]}");
  const Form& known = *std::ranges::find(forms, fields[0].key, &Form::name);
  const std::vector<double> arguments = read_arguments(known, fields[0].value);
  shape_ = known.shape;
  integer_ = known.integer;
  quantised_ = known.quantised;
  first_ = arguments[0];
  second_ = arguments[1];
  step_ = integer_ ? 1 : 0;
  if (quantised_) {
    step_ = arguments[2];
    require(step_ > 0, fields[0].key + ": q", step_, "above 0");
  }
  place_bounds();
}

void Distribution::place_bounds() {
  const std::string name = name_of(shape_, integer_, quantised_);
  if (shape_ == Shape::Normal) {
    require(second_ > 0, name + ": sd", second_, "above 0");
    high_ = std::numeric_limits<double>::infinity();
    low_ = -high_;
    return;
  }
  const auto shown = [&](double bound) {
    return integer_ ? Value(static_cast<std::int64_t>(bound)) : Value(bound);
  };
  require(shape_ != Shape::LogUniform || first_ > 0, name + ": low", shown(first_), "above 0");
  require(quantised_ ? second_ >= first_ : second_ > first_, name + ": high", shown(second_),
          (quantised_ ? "at least low, " : "above low, ") + to_string(shown(first_)));
  require(std::isfinite(second_ - first_), name + ": high - low", second_ - first_, "finite");
  low_ = first_;
  high_ = integer_ && !quantised_ ? second_ - 1 : second_;
  if (integer_ && quantised_) {
    low_ = std::ceil(first_ / step_) * step_;
    high_ = std::floor(second_ / step_) * step_;
    require(low_ <= high_, name + ": q", shown(step_), "small enough to have a multiple in range");
  } else if (quantised_) {
    const std::string multiple = "a multiple of q, " + to_string(Value(step_));
    require(is_multiple(first_, step_), name + ": low", first_, multiple);
    require(is_multiple(second_, step_), name + ": high", second_, multiple);
  }
}

double Distribution::draw(Random& random) const {
  if (shape_ == Shape::Normal) {
    return first_ + (second_ * random.normal());
  }
  if (shape_ == Shape::Uniform && integer_) {
    const auto count = static_cast<std::uint64_t>((high_ - low_) / step_) + 1;
    return low_ + (static_cast<double>(random.below(count)) * step_);
  }
  const double top = quantised_ ? high_ : second_;
  const double fraction = random.uniform();
  const double drawn =
      shape_ == Shape::Uniform
          ? low_ + (fraction * (top - low_))
          : std::exp(std::log(low_) + (fraction * (std::log(top) - std::log(low_))));
  // Rounding can land just outside the half-open range.
  const double inside = std::clamp(drawn, low_, std::nextafter(top, low_));
  return integer_ && !quantised_ ? std::floor(inside) : inside;
}

Value Distribution::nearest(double number) const {
  require(std::isfinite(std::clamp(number, low_, high_)), "the number chosen for a distribution",
          number, "finite");
  if (step_ > 0) {
    number = std::nearbyint(number / step_) * step_;
  }
  if (integer_) {
    return static_cast<std::int64_t>(std::clamp(number, low_, high_));
  }
  if (shape_ != Shape::Normal) {
    // Arithmetic such as exp(log(high)) misses a bound narrowly, and the bound is what was meant.
    for (const double bound : {low_, high_}) {
      const double size = shape_ == Shape::LogUniform ? bound : std::max(-low_, high_);
      const double rounding = std::min(1e-14 * size, 1e-9 * (high_ - low_));
      if (std::abs(number - bound) <= (step_ > 0 ? step_ / 2 : rounding)) {
        return bound + 0.0;
      }
    }
  }
  return std::clamp(step_ > 0 ? without_noise(number) : number, low_, high_);
}

Value Distribution::to_value() const {
  Value::List arguments;
  for (const double argument : {first_, second_, step_}) {
    arguments.push_back(integer_ ? Value(static_cast<std::int64_t>(argument)) : Value(argument));
  }
  arguments.resize(quantised_ ? 3 : 2);
  return {{name_of(shape_, integer_, quantised_), Value::list(std::move(arguments))}};
}

Distribution uniform(double low, double high) { return make("uniform", {low, high}); }
Distribution loguniform(double low, double high) { return make("loguniform", {low, high}); }
Distribution randint(std::int64_t low, std::int64_t high) { return make("randint", {low, high}); }
Distribution lograndint(std::int64_t low, std::int64_t high) {
  return make("lograndint", {low, high});
}
Distribution randn(double mean, double standard_deviation) {
  return make("randn", {mean, standard_deviation});
}
Distribution quniform(double low, double high, double q) {
  return make("quniform", {low, high, q});
}
Distribution qloguniform(double low, double high, double q) {
  return make("qloguniform", {low, high, q});
}
Distribution qrandint(std::int64_t low, std::int64_t high, std::int64_t q) {
  return make("qrandint", {low, high, q});
}
Distribution qlograndint(std::int64_t low, std::int64_t high, std::int64_t q) {
  return make("qlograndint", {low, high, q});
}
Distribution qrandn(double mean, double standard_deviation, double q) {
  return make("qrandn", {mean, standard_deviation, q});
}

}  // namespace rung
