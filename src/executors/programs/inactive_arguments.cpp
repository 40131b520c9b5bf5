#include "executors/programs/inactive_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"
#include "executors/programs/arguments.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

using Words = std::vector<std::string_view>;

bool has_blanks(std::string_view word) {
  return word.find_first_of(" \t\n") != std::string_view::npos;
}

/// `--momentum`, but not `--momentum=0.9`.
bool is_bare_flag(std::string_view word) {
  return begins_with_flag(word) && word.find_first_of("={ \t\n") == std::string_view::npos;
}

/// `key=value`.
bool is_key_and_value(std::string_view word) {
  return !word.starts_with('-') && !has_blanks(word) && word.find('=') < word.find('{');
}

/// Whether the flag at `at` takes a `key=value` after it. It may as well be a switch that happens
/// to stand before one, as in `--verbose lr=0.1`.
bool takes_key_and_value(const Words& words, std::size_t at) {
  constexpr auto usual = std::to_array<std::string_view>(
      {"--conf", "--define", "--env", "--opts", "--override", "--param", "--set", "--var", "-D",
       "-P", "-X", "-c", "-e", "-o", "-p"});
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if ((i != at && words[i] == words[at] && is_key_and_value(words[i + 1])) ||
        (i < at && words[i].ends_with("awk") && words[at] == "-v")) {
      return true;
    }
  }
  return std::ranges::count(usual, words[at]) > 0;
}

/// Whether the flag is `--weight-decay` or `-weight_decay` for `{sgd/weight_decay}`, or has the
/// whole path.
bool is_named_after(std::string_view flag, std::string_view placeholder) {
  const auto plain = [](std::string_view name) {
    std::string letters(name);
    std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == '.' || c == '/'; });
    return letters;
  };
  const std::string_view path = path_in(placeholder);
  return plain(flag) == plain(path) || plain(flag) == plain(path.substr(path.rfind('/') + 1));
}

/// `tag` for `{tag1}` and `{tag2}`, which belong together.
std::string_view stem_of(std::string_view placeholder) {
  const std::string_view path = path_in(placeholder);
  return path.substr(0, path.find_last_not_of("0123456789") + 1);
}

/// The words of a shell script, with each `;` and line end as a word too.
Words script_words(std::string_view script) {
  Words words;
  for (std::size_t at = 0; (at = script.find_first_not_of(" \t", at)) != std::string_view::npos;) {
    const std::size_t end = std::max(script.find_first_of(" \t\n;", at), at + 1);
    words.push_back(script.substr(at, end - at));
    at += words.back().size();
  }
  return words;
}

class InactiveArguments {
 public:
  InactiveArguments(const OptionalParameters& optional, const Value& config)
      : optional_(optional), config_(config) {}

  std::vector<std::string> leave_out(const std::vector<std::string>& command) const {
    const Words words(command.begin(), command.end());
    std::vector<std::string> kept;
    const std::vector<bool> is_left_out = choose(words);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (first_inactive(words[i]).empty()) {
        if (!is_left_out[i]) {
          kept.push_back(command[i]);
        }
      } else if (i == 0 || (!is_left_out[i] && !has_blanks(words[i]))) {
        refuse(words[i], words[i]);
      } else if (!is_left_out[i]) {
        kept.push_back(shortened_script(words[i]));
      }
    }
    return kept;
  }

 private:
  bool is_inactive(std::string_view placeholder) const {
    const std::string_view path = path_in(placeholder);
    return std::ranges::count(optional_.paths, path) > 0 && config_.find(path) == nullptr;
  }

  /// Empty if there is none.
  std::string_view first_inactive(std::string_view word) const {
    const Words found = placeholders_in(word);
    const auto first = std::ranges::find_if(found, [&](auto each) { return is_inactive(each); });
    return first != found.end() ? *first : std::string_view();
  }

  /// Whether the word is for inactive parameters alone, and not JSON, code or a list of settings.
  bool is_idle(std::string_view word) const {
    std::string rest;
    std::string_view unread = word;
    for (const std::string_view placeholder : placeholders_in(word)) {
      if (!is_inactive(placeholder)) {
        return false;
      }
      rest.append(unread.begin(), placeholder.begin());
      unread = {placeholder.end(), unread.end()};
    }
    rest.append(unread);
    return rest.size() < word.size() &&
           rest.find_first_of(" \t\n{}\"'`;()|&<>$") == std::string::npos &&
           rest.find('=', rest.find(',')) == std::string::npos;
  }

  bool is_own_flag(std::string_view word) const {
    return begins_with_flag(word) || std::ranges::any_of(optional_.switches, [&](const auto& path) {
             return word.starts_with('{' + path + '}');
           });
  }

  /// An idle word that only its place gives a meaning.
  bool is_idle_value(std::string_view word) const {
    return is_idle(word) && !is_own_flag(word) && !is_key_and_value(word);
  }

  /// Whether the word after the idle one at `at` would take its place, as in `--betas {m} {lr}`. A
  /// text is more likely an argument by itself, as in `-m {m} data.csv`.
  bool would_shift_next(const Words& words, std::size_t at) const {
    if (at + 1 == words.size() || !is_idle_value(words[at])) {
      return false;
    }
    std::size_t first = at;
    while (first > 0 && is_idle_value(words[first - 1])) {
      --first;
    }
    const bool has_flag = first > 0 && is_bare_flag(words[first - 1]);
    if (has_flag && is_named_after(words[first - 1], first_inactive(words[at]))) {
      return false;
    }
    const std::string_view next = words[at + 1];
    const Value* value =
        placeholders_in(next) == Words{next} ? config_.find(path_in(next)) : nullptr;
    if (value == nullptr) {
      return has_flag && parse_number<double>(next).has_value();
    }
    return value->kind() == Value::Kind::Integer || value->kind() == Value::Kind::Real ||
           (has_flag && stem_of(next) == stem_of(first_inactive(words[at])));
  }

  /// Marks the idle words and their flags.
  std::vector<bool> choose(const Words& words) const {
    std::vector<bool> is_left_out(words.size());
    // Backwards, since a flag stays for any `key=value` that is left after it.
    bool is_pair_next = false;
    for (std::size_t i = words.size(); i-- > 0;) {
      if (!is_idle(words[i])) {
        is_pair_next = is_key_and_value(words[i]);
        continue;
      }
      if (would_shift_next(words, i)) {
        throw InputError(
            fmt::format("the command has {}, which some configs lack, before {}, which would lose "
                        "its flag or its place in them; give each a flag of its own, as in "
                        "--name={{name}}, or read them from RUNG_CONFIG",
                        in_quotes(first_inactive(words[i])), in_quotes(words[i + 1])));
      }
      is_left_out[i] = true;
      if (i > 0 && is_bare_flag(words[i - 1]) && !is_own_flag(words[i])) {
        is_left_out[i - 1] =
            !is_key_and_value(words[i]) || (!is_pair_next && takes_key_and_value(words, i - 1));
      }
    }
    return is_left_out;
  }

  /// In a script only a flag is safe to take out: any other word may be part of an expression.
  std::string shortened_script(std::string_view script) const {
    const Words words = script_words(script);
    const std::vector<bool> is_left_out = choose(words);
    std::string kept;
    std::string_view unread = script;
    bool is_in_flag = false;
    for (std::size_t i = 0; i < words.size(); ++i) {
      is_in_flag = is_left_out[i] && (is_in_flag || is_own_flag(words[i]));
      if (is_in_flag) {
        kept.append(unread.begin(), words[i].begin());
        unread = {words[i].end(), unread.end()};
      } else if (!first_inactive(words[i]).empty()) {
        refuse(script, words[i]);
      }
    }
    return kept.append(unread);
  }

  [[noreturn]] void refuse(std::string_view argument, std::string_view word) const {
    throw InputError(
        fmt::format("the command has {}, which some configs lack, in {}, which cannot be left out "
                    "for them; give it an argument of its own, or read it from RUNG_CONFIG",
                    in_quotes(first_inactive(word)), brief(argument)));
  }

  const OptionalParameters& optional_;
  const Value& config_;
};

}  // namespace

std::vector<std::string> without_inactive_arguments(const std::vector<std::string>& command,
                                                    const OptionalParameters& optional,
                                                    const Value& config) {
  return optional.paths.empty() ? command : InactiveArguments(optional, config).leave_out(command);
}

}  // namespace rung::detail
