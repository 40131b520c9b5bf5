#pragma once

#include <type_traits>

#include "rung/value.hpp"

namespace rung {

/// A `double` among options. Braces refuse to turn an `int` variable into a plain one.
class Number {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Number(T value) : value_(static_cast<double>(value)) {}

  constexpr operator double() const { return value_; }
  operator Value() const { return value_; }

  constexpr Number& operator+=(double other) { return *this = value_ + other; }
  constexpr Number& operator-=(double other) { return *this = value_ - other; }
  constexpr Number& operator*=(double other) { return *this = value_ * other; }
  constexpr Number& operator/=(double other) { return *this = value_ / other; }

 private:
  double value_;
};

}  // namespace rung
