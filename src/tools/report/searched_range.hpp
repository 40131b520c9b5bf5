#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "rung/distribution.hpp"

namespace rung::detail {

/// By path, the shape of each bounded distribution in a space's stored form.
std::map<std::string, Distribution::Shape> shapes_in(const Value& form);

/// A parameter's values on a scale from 0 to 1, and draws that cover it evenly, however much a
/// searcher has dwelt on one part.
class SearchedRange {
 public:
  /// The numbers of a uniform or log-uniform distribution keep their distances. Any other values
  /// count once each, in order if they are numbers.
  SearchedRange(const Value::List& values, const Distribution::Shape* shape);

  double place_of(std::size_t row) const { return places_[row]; }
  double draw(Random& random) const;

 private:
  std::vector<double> places_;
  /// The distinct places, in order; empty for a range that is drawn from as a whole.
  std::vector<double> levels_;
  /// Of the rows outside such a range, as those of an inactive parameter are.
  double share_outside_ = 0;
};

}  // namespace rung::detail
