#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rung {

/// The base of every exception that rung throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A setting, argument or value is wrong. The message names it, and the remedy.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Another driver has the experiment's directory open.
class BusyError : public InputError {
 public:
  using InputError::InputError;
};

/// The disk or the store failed. What was committed before is intact.
class StorageError : public Error {
 public:
  using Error::Error;
};

/// The end of a message about an unknown name: "did you mean 'a'? Known `plural`: a, b".
std::string suggest_names(std::string_view wanted, const std::vector<std::string>& known,
                          std::string_view plural);

}  // namespace rung
