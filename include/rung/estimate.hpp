#pragma once

namespace rung {

/// A mean, and Student's 95% interval for it. What there are too few values for is NaN.
struct Estimate {
  double mean = 0;
  double low = 0;
  double high = 0;
};

}  // namespace rung
