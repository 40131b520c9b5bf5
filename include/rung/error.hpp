#pragma once

#include <stdexcept>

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

/// A run has ended and is stored whole, but its last upload failed.
class UploadError : public StorageError {
 public:
  using StorageError::StorageError;
};

}  // namespace rung
