#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/refusals.hpp"
#include "rung/number.hpp"
#include "rung/objective.hpp"
#include "rung/value.hpp"

namespace rung::spec {

/// A method's options. It learns their names as they are read, to refuse the rest.
class MethodOptions {
 public:
  MethodOptions(std::string method, const Value& given)
      : method_(std::move(method)), given_(given) {}

  template <class T>
  void read(const std::string& name, T& option) {
    known_.push_back(name);
    if (const Value* value = given_.find(name); value != nullptr && !value->is_null()) {
      option = converted<T>(*value, name);
    }
  }

  void read(const std::string& name, std::optional<double>& option) {
    known_.push_back(name);
    if (const Value* value = given_.find(name); value != nullptr && !value->is_null()) {
      option = converted<double>(*value, name);
    }
  }

  void read(const std::string& name, Number& option) {
    std::optional<double> number;
    read(name, number);
    option = number.value_or(option);
  }

  /// A file spells an objective as `read_objective` says, whatever the option is called in C++.
  void read(const std::string& /*name*/, Objective& option) { option = read_objective(); }

  /// From `metric` and `mode`, or from the older `reward_attr`, for which higher is better.
  Objective read_objective();
  void refuse_the_rest(const std::string& advice = "") const;

 private:
  template <class T>
  T converted(const Value& value, const std::string& name) const {
    try {
      return value.as<T>(name);
    } catch (const InputError& error) {
      throw detail::with_context(error, method_ + ": ", name);
    }
  }

  std::string method_;
  const Value& given_;
  std::vector<std::string> known_;
};

}  // namespace rung::spec
