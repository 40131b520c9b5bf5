#include "cli/commands/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include "cli/commands/run_log.hpp"
#include "cli/spec/keys.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::cli {
namespace {

namespace po = boost::program_options;
using spec::with_dashes;

/// In place of Boost's reader of `--name=value`, which takes neither `_` nor an empty value.
std::vector<po::option> take_long_flag(std::vector<std::string>& words) {
  const std::string word = words.front();
  if (!word.starts_with("--")) {
    return {};
  }
  words.erase(words.begin());
  const std::size_t equals = word.find('=', 3);  // A name is never empty.
  po::option flag(with_dashes(word.substr(0, equals).substr(2)), {});
  if (equals != std::string::npos) {
    flag.value.push_back(word.substr(equals + 1));
  }
  flag.original_tokens.push_back(word);
  return {flag};
}

const Flag& flag_named(const Command& command, const std::string& name) {
  return *std::ranges::find(command.flags, name,
                            [](const Flag& flag) { return with_dashes(flag.name); });
}

[[noreturn]] void refuse_unknown_flag(const Command& command, const po::option& given) {
  const std::string word =
      given.original_tokens.empty() ? given.string_key : given.original_tokens[0];
  const std::string spelt = word.substr(0, word.find('='));
  std::vector<std::string> known = {"--help"};
  for (const Flag& flag : command.flags) {
    known.push_back("--" + flag.name);
  }
  const std::string wanted = spelt.starts_with("--") ? "--" + given.string_key : '-' + spelt;
  std::string advice = "--help lists its flags";
  if (const std::optional<std::string> intended = detail::intended_name(wanted, known)) {
    advice = fmt::format("did you mean '{}'?", *intended);
  } else if (std::ranges::count(known, "--config") > 0) {
    advice += ", and a parameter of the trainable belongs in --config";
  }
  throw InputError(fmt::format("'{}' has no flag '{}'; {}", command.name, spelt, advice));
}

[[noreturn]] void refuse_missing_value(const Flag& flag) {
  throw InputError(
      fmt::format("--{} needs a value: --{} {}", flag.name, flag.name, flag.value_name));
}

std::string value_of(const Flag& flag, const po::option& given) {
  if (given.value.empty()) {
    return {};
  }
  const std::string& value = given.value.front();
  const bool is_next_word = given.original_tokens.size() > 1;
  // Boost would take the flag that follows for the missing value.
  if (is_next_word && value.starts_with("--")) {
    refuse_missing_value(flag);
  }
  const bool follows_letter = !is_next_word && !given.original_tokens.front().starts_with("--");
  return follows_letter && value.starts_with('=') ? value.substr(1) : value;
}

std::vector<po::option> split_flags(const Command& command, const std::vector<std::string>& words) {
  po::options_description known;
  for (const Flag& flag : command.flags) {
    const std::string names =
        with_dashes(flag.name) + (flag.letter != 0 ? std::string{',', flag.letter} : "");
    if (flag.value_name.empty()) {
      known.add_options()(names.c_str(), "");
    } else {
      known.add_options()(names.c_str(), po::value<std::string>());
    }
  }
  // An abbreviation that works today would break on the day that a like flag is added.
  constexpr int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words)
        .options(known)
        .style(style)
        .extra_style_parser(take_long_flag)
        .allow_unregistered()
        .run()
        .options;
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
}

void check_positional(const Command& command, const std::vector<std::string>& given) {
  const std::size_t wanted = command.positional.size();
  if (given.size() < wanted) {
    throw InputError(fmt::format("'{}' needs {}", command.name, command.positional[given.size()]));
  }
  if (given.size() > wanted && !command.repeats_positional) {
    throw InputError(
        fmt::format("'{}' does not expect the argument '{}'{}", command.name, given[wanted],
                    command.takes_program ? "; a file follows -f, and a program follows --" : ""));
  }
}

}  // namespace

std::optional<std::string> Arguments::find(std::string_view name) const {
  const auto last = std::ranges::find_if(flags.rbegin(), flags.rend(),
                                         [&](const auto& flag) { return flag.first == name; });
  return last != flags.rend() ? std::optional(last->second) : std::nullopt;
}

std::optional<spec::Setting> Arguments::setting(const std::string& name) const {
  const std::optional<std::string> text = find(name);
  if (!text) {
    return std::nullopt;
  }
  spec::Notices notices;
  spec::Setting read;
  read.name = "--" + name;
  read.value = spec::read_argument(*text, read.name, notices);
  read.is_flag = true;
  print_notices(notices);
  return read;
}

void load_named_plugins(const Arguments& arguments, Registry& registry) {
  for (const auto& [flag, value] : arguments.flags) {
    if (flag == "plugin") {
      registry.load_plugin(value);
    }
  }
}

Arguments parse_arguments(const Command& command, std::vector<std::string> words) {
  std::optional<std::vector<std::string>> untouched;
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    untouched.emplace(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  Arguments arguments;
  for (const po::option& given : split_flags(command, words)) {
    if (given.unregistered) {
      refuse_unknown_flag(command, given);
    }
    if (given.string_key.empty()) {
      arguments.positional.push_back(given.value.front());
    } else {
      const Flag& flag = flag_named(command, given.string_key);
      arguments.flags.emplace_back(flag.name, value_of(flag, given));
    }
  }
  if (command.takes_program) {
    if (untouched && untouched->empty()) {
      throw InputError("a program must follow --");
    }
    arguments.program = std::move(untouched);
  } else if (untouched) {
    arguments.positional.insert(arguments.positional.end(), untouched->begin(), untouched->end());
  }
  check_positional(command, arguments.positional);
  return arguments;
}

}  // namespace rung::cli
