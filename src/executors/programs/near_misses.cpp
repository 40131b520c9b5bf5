#include "executors/programs/near_misses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "core/text/strings.hpp"
#include "executors/programs/arguments.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

/// Letters, digits and what people join them with: `lr`, `model.depth`, `layers[0]`.
bool is_like_a_path(std::string_view name) {
  return !name.empty() && is_word_character(name[0]) &&
         std::isdigit(static_cast<unsigned char>(name[0])) == 0 && name.find("..") == nowhere &&
         std::ranges::all_of(name, [](char c) {
           return is_word_character(c) || std::string_view("/.-[]").find(c) != nowhere;
         });
}

/// `layers/0` for `layers[0]` and `layers.0`.
std::string with_slashes(std::string_view name) {
  std::string path(name);
  std::erase(path, ']');
  std::ranges::replace_if(path, [](char c) { return c == '.' || c == '['; }, '/');
  return path;
}

/// Whether Python would take it for a format, as it does `>5` and `.3f`. A plain number is none,
/// since `{lr:0.1}` is a map to Hydra and to JavaScript.
bool is_format(std::string_view spec) {
  constexpr std::string_view digits = "0123456789";
  const auto has_at = [&](std::size_t at, std::string_view any) {
    return at < spec.size() && any.find(spec[at]) != nowhere;
  };
  if (has_at(0, "<>^=") || has_at(1, "<>^=")) {
    spec.remove_prefix(has_at(1, "<>^=") ? 2 : 1);
  } else if (spec.find_first_not_of("+-.0123456789") == nowhere) {
    return spec.starts_with('.') || (spec.starts_with('0') && has_at(1, digits));
  }
  spec.remove_prefix(std::min(spec.find_first_not_of("%+-#,_.0123456789"), spec.size()));
  return spec.empty() || (spec.size() == 1 && has_at(0, "bcdeEfFgGnosxX"));
}

/// `lr` for ` lr `, `lr:.3f`, `lr!r` and `lr=`.
std::string_view without_formatting(std::string_view name) {
  if (const std::size_t colon = name.rfind(':');
      colon != nowhere && is_format(name.substr(colon + 1))) {
    name = name.substr(0, colon);
  }
  if (name.ends_with("!r") || name.ends_with("!s") || name.ends_with("!a")) {
    name.remove_suffix(2);
  }
  name.remove_suffix(name.ends_with('=') ? 1 : 0);
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

/// `${HOME}` in a shell, `%{size}` in curl, `@{u}` in git, `#{x}` in Ruby, `{{x}}` in a template
/// and `\ref{x}` in TeX.
bool is_of_another_language(std::string_view before) {
  if (!before.empty() && std::string_view("$%@#{").find(before.back()) != nowhere) {
    return true;
  }
  while (!before.empty() && std::isalpha(static_cast<unsigned char>(before.back())) != 0) {
    before.remove_suffix(1);
  }
  return before.ends_with('\\');
}

/// Whether a script uses the name outside the braces too, as Python does with a variable in an
/// f-string. A flag or a key that only labels them, as in `--lrr {lrr}` or `lrr={lrr}`, is no use.
bool is_own_variable(std::string_view script, std::string_view braces, std::string_view name) {
  if (script.find_first_of(" \n;(") == nowhere) {
    return false;
  }
  const std::string_view variable(name.begin(), std::ranges::find_if_not(name, is_word_character));
  const std::size_t offset = braces.find(variable);
  for (std::size_t at = 0; (at = script.find(variable, at)) != nowhere; at += variable.size()) {
    const char before = at > 0 ? script[at - 1] : ' ';
    std::string_view after = script.substr(at + variable.size());
    if (is_word_character(before) || std::string_view("{-/.$").find(before) != nowhere ||
        (!after.empty() && is_word_character(after[0])) ||
        (at >= offset && script.substr(at - offset).starts_with(braces))) {
      continue;
    }
    after.remove_prefix(std::min(after.find_first_not_of("=:\"'\\ "), after.size()));
    if (!after.starts_with(braces)) {
      return true;
    }
  }
  return false;
}

/// Python fills `'{lr!r}'.format(**config)` itself, and the script need not name `lr` again.
bool is_formatted_later(std::string_view script, std::string_view braces) {
  const std::string_view after(braces.end(), script.end());
  return after.find(".format(") != nowhere || after.find(".format_map(") != nowhere;
}

/// `xargs -I {x}` names braces of its own.
bool is_declared(const std::vector<std::string>& command, std::string_view braces) {
  std::string line;
  for (const std::string& argument : command) {
    line += argument + ' ';
  }
  const std::size_t tool = std::min(line.find("xargs "), line.find("parallel "));
  return line.find("-I " + std::string(braces), tool) != nowhere ||
         line.find("-I" + std::string(braces), tool) != nowhere;
}

/// How many slips turn a path into what was written, if they are few enough.
std::optional<std::size_t> slips_between(const std::string& written, const std::string& path) {
  if (written.ends_with('/' + path) || path.ends_with('/' + written)) {
    return 1;
  }
  const std::size_t length = std::max(written.size(), path.size());
  const std::size_t allowed = std::min<std::size_t>(length < 6 ? 1 : 2, length - 1);
  if (length - std::min(written.size(), path.size()) > allowed) {
    return std::nullopt;
  }
  const std::size_t edits = edit_distance(written, path);
  return edits <= allowed ? std::optional(edits) : std::nullopt;
}

std::optional<std::string> path_near(const std::string& written,
                                     const std::vector<std::string>& paths) {
  std::optional<std::string> nearest;
  std::size_t fewest = nowhere;
  std::vector<std::string> siblings;
  const std::string parent = written.substr(0, written.rfind('/') + 1);
  for (const std::string& path : paths) {
    if (const auto slips = slips_between(written, with_slashes(path)); slips && *slips < fewest) {
      nearest = path;
      fewest = *slips;
    }
    if (!parent.empty() && path.starts_with(parent)) {
      siblings.push_back(path);
    }
  }
  return nearest ? nearest : nearest_name(written, siblings);
}

/// The parameter that the flag before the braces is named after, as in `--lr {rate}`.
std::optional<std::string> path_of_flag(const std::vector<std::string>& command, std::size_t at,
                                        std::string_view braces,
                                        const std::vector<std::string>& paths) {
  std::string_view flag = command[at];
  if (flag == braces && at > 0) {
    flag = command[at - 1];
  } else if (flag.ends_with('=' + std::string(braces))) {
    flag.remove_suffix(braces.size() + 1);
  }
  if (!flag.starts_with("--")) {
    return std::nullopt;
  }
  std::string name(flag.substr(2));
  std::ranges::replace(name, '-', '_');
  return std::ranges::count(paths, name) > 0 ? std::optional(name) : std::nullopt;
}

/// Whether the braces hold a name, and are all of the argument or all that follows its `key=`.
bool is_lone_name(std::string_view argument, std::string_view braces) {
  const std::string_view name = path_in(braces);
  const std::string_view key(argument.begin(), braces.begin());
  const auto is_of_key = [](char c) {
    return is_word_character(c) || std::string_view("-+./@:[]=").find(c) != nowhere;
  };
  // awk's `{n--}` is no name.
  return is_like_a_path(name) && !name.ends_with('-') && braces.end() == argument.end() &&
         (key.empty() || (key.ends_with('=') && std::ranges::all_of(key, is_of_key)));
}

std::string list_of_parameters(const std::vector<std::string>& paths) {
  constexpr std::size_t most_shown = 30;
  std::string listed;
  for (std::size_t i = 0; i < std::min(paths.size(), most_shown); ++i) {
    listed += (i == 0 ? "the parameters are " : ", ") + in_quotes(paths[i]);
  }
  if (paths.size() > most_shown) {
    listed += fmt::format(" and {} more", paths.size() - most_shown);
  }
  return paths.empty() ? "the config is empty" : listed;
}

}  // namespace

void refuse_near_miss(const std::vector<std::string>& command, std::size_t at,
                      std::string_view braces, const std::vector<std::string>& paths) {
  constexpr auto awk_statements =
      std::to_array<std::string_view>({"print", "next", "exit", "getline"});
  const std::string_view argument = command[at];
  const std::string_view name = without_formatting(path_in(braces));
  const bool is_lone = is_lone_name(argument, braces);
  const bool may_be_awk = !is_lone || argument == braces;
  if (!is_like_a_path(name) || (may_be_awk && std::ranges::count(awk_statements, name) > 0) ||
      is_of_another_language({argument.begin(), braces.begin()}) ||
      is_own_variable(argument, braces, name) || is_declared(command, braces)) {
    return;
  }
  std::optional<std::string> meant;
  if (name == path_in(braces)) {
    meant = path_near(with_slashes(name), paths);
    meant = meant ? meant : path_of_flag(command, at, braces, paths);
  } else if (std::ranges::count(paths, name) > 0 && !is_formatted_later(argument, braces)) {
    meant = name;
  }
  if (!meant && !is_lone) {
    return;
  }
  const std::string advice = meant
                                 ? fmt::format("did you mean {}?", in_quotes('{' + *meant + '}'))
                                 : list_of_parameters(paths) +
                                       (name == "seed" ? ". A trial's seed is in RUNG_SEED." : ".");
  throw InputError(
      fmt::format("the command has {}, which names no parameter; {} To pass it on as it is, make "
                  "it a text in the config, and name that",
                  in_quotes(braces), advice));
}

}  // namespace rung::detail
