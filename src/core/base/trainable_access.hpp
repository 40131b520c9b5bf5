#pragma once

#include "rung/trainable.hpp"

namespace rung::detail {

struct TrainableAccess {
  static Abilities& abilities(AnyTrainable& any) { return any.abilities_; }
  static Value& recipe(AnyTrainable& any) { return any.recipe_; }
  static const Value& recipe(const AnyTrainable& any) { return any.recipe_; }
};

}  // namespace rung::detail
