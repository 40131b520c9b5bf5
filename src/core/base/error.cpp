#include "rung/error.hpp"

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "core/text/strings.hpp"

namespace rung {
namespace {

/// What `{}` stands for in a remedy's text.
std::string remedy_subject(const Remedy& remedy) {
  if (!remedy.value) {
    return remedy.key;
  }
  if (remedy.value->is_null()) {
    return "unset " + remedy.key;
  }
  const bool is_switch = remedy.value->kind() == Value::Kind::Bool && remedy.value->as<bool>();
  return is_switch ? "set " + remedy.key
                   : fmt::format("set {} to {}", remedy.key, detail::brief(*remedy.value));
}

}  // namespace

std::string to_string(const ErrorDetails& details) {
  std::string text = details.message;
  if (!details.predicate.empty()) {
    // A changed key may be any path in the space, so it is quoted as parameters are.
    text += details.kind == ErrorKind::Changed ? detail::in_quotes(details.key) : details.key;
    text.append(" ").append(details.predicate);
  }
  for (std::string_view separator = "; "; const Remedy& remedy : details.remedies) {
    std::string words = remedy.text;
    if (const std::size_t at = words.find("{}"); at != std::string::npos && !remedy.key.empty()) {
      words.replace(at, 2, remedy_subject(remedy));
    }
    text.append(std::exchange(separator, ", or ")).append(words);
  }
  return text;
}

Error::Error(ErrorDetails details)
    : std::runtime_error(to_string(details)),
      details_(std::make_shared<const ErrorDetails>(std::move(details))) {}

ErrorDetails Error::details() const {
  return details_ ? *details_ : ErrorDetails{.message = what()};
}

}  // namespace rung
