#include "cli/spec/yaml_errors.hpp"

#include <fmt/core.h>

#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Whether braces touch other text, as in `--lr={lr}` or `{name}.txt`.
bool has_braces_in_a_word(std::string_view line) {
  constexpr std::string_view separators = " \t,:[]{}\"'";
  char quote = 0;
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    if (quote != 0) {
      quote = line[i] == quote ? '\0' : quote;
    } else if (line[i] == '"' || line[i] == '\'') {
      quote = line[i];
    } else if ((line[i + 1] == '{' && separators.find(line[i]) == nowhere) ||
               (line[i] == '}' && separators.find(line[i + 1]) == nowhere)) {
      return true;
    }
  }
  return false;
}

/// Empty if the line shows none.
std::string_view visible_mistake(std::string_view line) {
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != nowhere) {
    return "a tab indents the line; use spaces";
  }
  if (line.find("\u00A0") != nowhere) {
    return "the line has a no-break space; use plain spaces";
  }
  return has_braces_in_a_word(line) ? "put text that has braces in quotes, as in \"--lr={lr}\""
                                    : "";
}

}  // namespace

void refuse_at_mark(const SourceText& source, const YAML::Mark& mark, const std::string& message) {
  if (source.undecoded().empty()) {
    source.refuse_at(offset_of(mark), message);
  }
  refuse(source.place(mark.line + 1), message + "; to see the text here, save it as UTF-8");
}

void refuse_yaml(const SourceText& source, YAML::Mark mark, std::string_view reason,
                 int last_line_read) {
  // A no-break space after a colon joins the key to its value, and yaml-cpp fails on a later line.
  const std::size_t joint =
      std::string_view(source.text()).substr(0, offset_of(mark)).rfind(":\u00A0");
  if (joint != nowhere) {
    mark.pos = static_cast<int>(joint);
  }
  const std::string_view mistake = visible_mistake(source.line_around(offset_of(mark)));
  std::string message = fmt::format(
      "this is {}: {}", source.is_argument() ? "neither JSON nor YAML" : "not valid YAML",
      detail::valid_utf8(mistake.empty() ? reason : mistake));
  const int line = source.undecoded().empty() ? source.line_at(offset_of(mark)) : mark.line + 1;
  if (mistake.empty() && !source.is_argument() && last_line_read > 0 && last_line_read < line) {
    message += fmt::format(" (check from line {} on)", last_line_read);
  }
  if (mistake.empty() && last_line_read > 0) {
    message +=
        "; check the indentation and the brackets, and put text that has a backslash, a colon or "
        "another sign in single quotes";
  }
  refuse_at_mark(source, mark, message);
}

}  // namespace rung::spec
