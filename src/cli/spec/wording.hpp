#pragma once

#include <string>

#include "cli/spec/specification.hpp"
#include "rung/error.hpp"

// The library's errors name the fields of an `Experiment`. These put them in the user's terms:
// flags, and the keys and lines of a file.

namespace rung::spec {

/// The whole message for an error whose key starts at the experiment.
std::string explain(ErrorDetails details, const Specification& spec);

/// The same details, with flags in their remedies.
ErrorDetails with_flags(ErrorDetails details, const Settings& settings);

/// Where the key of an error, or the nearest key above it, is written in `root`. Among the options
/// of a grid or a choice, it is the one with the error's value.
Place place_in(const Item& root, const ErrorDetails& details, Place otherwise);

/// Calls the library, and throws what it refuses in the user's terms.
template <class Call>
void call_explained(const Specification& spec, const Call& call) {
  try {
    call();
  } catch (const InputError& error) {
    throw InputError(explain(error.details(), spec));
  }
}

}  // namespace rung::spec
