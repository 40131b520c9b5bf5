#include "tools/report/searched_range.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/paths.hpp"
#include "core/space/node.hpp"

namespace rung::detail {
namespace {

using Shapes = std::map<std::string, Distribution::Shape>;

constexpr double place_outside = -0.5;

void add_shapes(const Value& form, const std::string& path, Shapes& shapes) {
  if (form.kind() == Value::Kind::List) {
    for (std::size_t i = 0; i < form.items().size(); ++i) {
      add_shapes(form.items()[i], join_path(path, std::to_string(i)), shapes);
    }
  }
  if (form.kind() != Value::Kind::Map) {
    return;
  }
  for (const auto& [key, inner] : form.fields()) {
    const bool is_list = inner.kind() == Value::Kind::List;
    if (is_list && is_options_name(key)) {
      for (const Value& option : inner.items()) {
        add_shapes(option, path, shapes);
      }
    } else if (is_list && is_distribution_name(key)) {
      // A normal has no range to cover.
      if (!key.ends_with("randn")) {
        shapes[path] = key.find("log") != std::string::npos ? Distribution::Shape::LogUniform
                                                            : Distribution::Shape::Uniform;
      }
    } else {
      const bool is_wrapper = key == "when" || key == "then" || key == "literal";
      add_shapes(inner, is_wrapper ? path : join_path(path, key), shapes);
    }
  }
}

/// Values that are no numbers come first, shuffled. In the order of their mean targets, one that
/// differs in every trial would seem to explain all.
std::pair<bool, double> sort_key_of(const Value& value) {
  const double number = value.number().value_or(NAN);
  return std::isnan(number) ? std::pair(false, Random(derive_seed(0, to_string(value))).uniform())
                            : std::pair(true, number);
}

}  // namespace

Shapes shapes_in(const Value& form) {
  Shapes shapes;
  add_shapes(form, {}, shapes);
  return shapes;
}

SearchedRange::SearchedRange(const Value::List& values, const Distribution::Shape* shape)
    : places_(values.size()) {
  if (shape == nullptr) {
    std::vector<std::pair<bool, double>> keys(values.size());
    std::ranges::transform(values, keys.begin(), sort_key_of);
    std::vector<std::pair<bool, double>> distinct = keys;
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    const auto place_of_key = [&](const auto& key) {
      return static_cast<double>(std::ranges::lower_bound(distinct, key) - distinct.begin()) /
             std::max(static_cast<double>(distinct.size()) - 1, 1.0);
    };
    std::ranges::transform(keys, places_.begin(), place_of_key);
    levels_.resize(distinct.size());
    std::ranges::transform(distinct, levels_.begin(), place_of_key);
    return;
  }
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double number = values[row].number().value_or(NAN);
    // Halved, so that the width of any range is finite.
    const double at = *shape == Distribution::Shape::LogUniform ? std::log(number) : number / 2;
    places_[row] = std::isfinite(at) ? at : NAN;
    low = std::fmin(low, places_[row]);
    high = std::fmax(high, places_[row]);
  }
  for (double& place : places_) {
    if (std::isnan(place)) {
      place = place_outside;
      share_outside_ += 1 / static_cast<double>(places_.size());
    } else {
      place = high > low ? (place - low) / (high - low) : 0.5;
    }
  }
}

double SearchedRange::draw(Random& random) const {
  if (!levels_.empty()) {
    return levels_[random.below(levels_.size())];
  }
  return random.uniform() < share_outside_ ? place_outside : random.uniform();
}

}  // namespace rung::detail
