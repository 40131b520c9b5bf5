#pragma once

#include "rung/error.hpp"

namespace rung::detail {

/// From `Trainable::save` itself. Only by calling it can one tell that a class which was chosen at
/// run time does not override it.
class CannotSave : public Error {
 public:
  using Error::Error;
};

}  // namespace rung::detail
