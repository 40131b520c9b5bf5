#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "rung/value.hpp"

namespace rung {

enum class ErrorKind {
  Other,
  BadValue,     ///< The value has the wrong type, or is out of range.
  UnknownKey,   ///< There is no such parameter, option or result field.
  NoObjective,  ///< Something compares trials, and the experiment has no objective.
  Unsupported,  ///< The trainable cannot do what the setting asks for.
  DoesNotFit,   ///< A trial asks for more of a resource than there is.
  Changed,      ///< A resume has another value than the stored experiment.
  NameTaken,    ///< Another experiment or driver has the directory.
};

/// One way to put an error right.
struct Remedy {
  /// If there is a `key`, `{}` stands for its name, as in "raise {}". If there is a `value` too, it
  /// stands for the order to set it, so "{} to go on" may read "set storage.resume to go on".
  std::string text = {};
  /// A field of `Experiment`. The command line names its flag instead.
  std::string key = {};
  /// Null means that the field is to be unset.
  std::optional<Value> value = {};
};

/// An error as data, so that a host can point at the setting and word the error for its own users.
struct ErrorDetails {
  ErrorKind kind = ErrorKind::Other;
  /// The path of what is wrong, or empty. It starts at whatever was being checked: `resources.cpu`
  /// in an `Experiment`, `model/width` in a config, `max_t` among a scheduler's options.
  std::string key = {};
  /// What was given.
  std::optional<Value> value = {};
  /// What `value` was held against: the amount that the pool has, or the stored value.
  std::optional<Value> bound = {};
  /// What is wrong. If there is a `predicate`, this is only the text before the key's name.
  std::string message = {};
  /// The text after the key's name, such as "is 0". Without it, the key's name is not shown.
  std::string predicate = {};
  /// Any one of them will do.
  std::vector<Remedy> remedies = {};
};

/// The text that `what()` gives for these details.
std::string to_string(const ErrorDetails& details);

/// The base of every exception that rung throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  explicit Error(ErrorDetails details);

  /// An error that was made from text has only its `message`.
  ErrorDetails details() const;

 private:
  /// Shared, so that copying an exception cannot throw.
  std::shared_ptr<const ErrorDetails> details_;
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
