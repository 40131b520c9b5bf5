#include "cli/spec/yaml_errors.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Where the quote that runs to the end of the text most likely opens.
std::size_t last_opening_quote(std::string_view text) {
  std::size_t found = 0;
  for (const char quote : {'"', '\''}) {
    const std::size_t last = text.rfind(quote);
    if (last != nowhere && last > found &&
        std::string_view(" \t\n[{,:").find(text[last - 1]) != nowhere) {
      found = last;
    }
  }
  return found;
}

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

std::string likely_slip(std::string_view line, std::string_view report) {
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != nowhere ||
      report.starts_with("illegal tab")) {
    return "a tab indents the line; use spaces";
  }
  if (line.find("\u00A0") != nowhere) {
    return "the line has a no-break space; use plain spaces";
  }
  if (has_braces_in_a_word(line)) {
    return "put text that has braces in quotes, as in \"--lr={lr}\"";
  }
  if (report == "end of map not found" && line.find(": ") == nowhere &&
      line.find("- ") == nowhere) {
    return "the line lacks a key with ': ' after it, or is wrongly indented";
  }
  constexpr auto causes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"end of sequence flow", "a list in brackets lacks a ',' or its ']'"},
      {"end of map flow", "a map in braces lacks a ',' or its '}'"},
      {"illegal flow end", "a closing bracket or brace matches nothing"},
      {"illegal map value",
       "check the indentation and the ': ' of this line and the one before, and put text that has "
       "': ' in quotes"},
      {"end of map not",
       "check the indentation, and that nothing follows a closing quote or bracket"},
      {"end of sequence not", "the line is not indented like the list's other items"},
      {"illegal block entry", "a list item must begin its own line"},
      {"the referenced anchor",
       "the alias names no anchor above it; put text that begins with '*' in quotes"},
      {"unknown escape", "a backslash in double quotes begins an escape; use single quotes"},
      {"bad character found while scanning hex",
       "a backslash in double quotes begins an escape; use single quotes"},
      {"invalid unicode", "write the character itself, or one \\U escape with eight digits"},
      {"unknown token", "put text that has '@', '`', '%', '?' or brackets in quotes"},
  });
  const auto* const known = std::ranges::find_if(
      causes, [&](const auto& cause) { return report.starts_with(cause.first); });
  return known != causes.end() ? std::string(known->second) : detail::valid_utf8(report);
}

}  // namespace

void refuse_yaml(const SourceText& source, std::size_t offset, std::string_view report) {
  const std::string start =
      source.is_argument() ? "this is neither JSON nor YAML: " : "this is not valid YAML: ";
  if (report == "illegal EOF in scalar" || report == "illegal document indicator in scalar") {
    source.refuse_at(last_opening_quote(std::string_view(source.text()).substr(0, offset)),
                     start + "the quote is never closed");
  }
  // It joins a key to its value, which shows only on the next line.
  const std::size_t joint = std::string_view(source.text()).substr(0, offset).rfind(":\u00A0");
  offset = std::min(offset, joint);
  source.refuse_at(offset, start + likely_slip(source.line_around(offset), report));
}

}  // namespace rung::spec
