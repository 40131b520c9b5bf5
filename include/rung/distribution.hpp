#pragma once

#include <cstdint>

#include "rung/random.hpp"
#include "rung/value.hpp"

namespace rung {

/// A range of numbers to search. Make one with the functions below, which throw `InputError` for
/// bounds that make no sense.
class Distribution {
 public:
  enum class Shape { Uniform, LogUniform, Normal };

  /// Reads the form that `to_value` writes, such as `{"quniform": [0, 1, 0.1]}`.
  explicit Distribution(const Value& form);

  Shape shape() const { return shape_; }
  bool is_integer() const { return integer_; }
  /// The smallest and the largest possible value; infinite for a normal.
  double low() const { return low_; }
  double high() const { return high_; }
  /// Values are multiples of this. Zero for a continuous distribution.
  double step() const { return step_; }
  /// Only a normal distribution has this.
  double mean() const { return first_; }
  double standard_deviation() const { return second_; }

  double draw(Random& random) const;
  /// The possible value nearest to `number`.
  Value nearest(double number) const;
  Value to_value() const;

 private:
  void place_bounds();

  Shape shape_ = Shape::Uniform;
  bool integer_ = false;
  bool quantised_ = false;
  double first_ = 0;
  double second_ = 0;
  double step_ = 0;
  double low_ = 0;
  double high_ = 0;
};

/// Reals from `low` to `high`. A random draw leaves out `high`, but a searcher may choose it.
Distribution uniform(double low, double high);
/// The same, uniform in the logarithm.
Distribution loguniform(double low, double high);
/// Integers from `low` to `high - 1`.
Distribution randint(std::int64_t low, std::int64_t high);
/// Integers from `low` to `high - 1`, uniform in the logarithm.
Distribution lograndint(std::int64_t low, std::int64_t high);
Distribution randn(double mean = 0, double standard_deviation = 1);

// The q forms give multiples of `q`, and include both bounds. Real bounds must be multiples of
// `q`; integer bounds move inwards to the nearest.
Distribution quniform(double low, double high, double q);
Distribution qloguniform(double low, double high, double q);
Distribution qrandint(std::int64_t low, std::int64_t high, std::int64_t q = 1);
Distribution qlograndint(std::int64_t low, std::int64_t high, std::int64_t q = 1);
Distribution qrandn(double mean, double standard_deviation, double q);

}  // namespace rung
