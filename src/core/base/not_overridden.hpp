#pragma once

#include "rung/error.hpp"

namespace rung::detail {

/// From `Trainable::save` or `restore` itself. Only by calling them can one tell that a class which
/// was chosen at run time does not override them.
class NotOverridden : public Error {
 public:
  using Error::Error;
};

}  // namespace rung::detail
