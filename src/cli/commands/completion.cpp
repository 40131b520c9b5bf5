// Completion scripts for three shells, made from the commands' tables.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands/command.hpp"
#include "cli/commands/console.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::cli {
namespace {

/// What a shell offers for a value.
struct Completion {
  enum class Kind { Nothing, Words, Files, Directories };

  Completion(std::string_view value_name, const std::vector<std::string>& choices) {
    for (const std::string& choice : choices) {
      words += (words.empty() ? "" : " ") + choice;
    }
    if (!words.empty()) {
      kind = Kind::Words;
    } else if (value_name == "DIR") {
      kind = Kind::Directories;
    } else if (value_name == "FILE" || value_name == "PATH" || value_name == "LIB" ||
               value_name == "CHECKPOINT") {
      kind = Kind::Files;
    }
  }
  explicit Completion(const Flag& flag) : Completion(flag.value_name, flag.choices) {}
  explicit Completion(const Command& command)
      : Completion(command.positional.empty() ? "" : command.positional.front(), command.choices) {}

  /// One of a shell's ways to say so, in the order of `Kind`.
  std::string spelt(const std::array<std::string, 4>& ways) const {
    return ways.at(static_cast<std::size_t>(kind));
  }

  Kind kind = Kind::Nothing;
  std::string words;
};

std::vector<Flag> offered_flags(const Command& command) {
  std::vector<Flag> flags = command.flags;
  std::erase_if(flags, [](const Flag& flag) { return flag.group.empty(); });
  flags.push_back({.name = "help", .letter = 'h', .help = "Explain this command"});
  return flags;
}

std::string first_sentence(const std::string& help) { return help.substr(0, help.find(". ")); }

std::string backslashed(std::string_view text, std::string_view specials) {
  std::string out;
  for (const char c : text) {
    out.append(specials.find(c) != std::string_view::npos ? 1 : 0, '\\').push_back(c);
  }
  return out;
}

std::string sh_word(std::string_view text) {
  std::string out = "'";
  for (const char c : text) {
    out += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  }
  return out + '\'';
}

std::string fish_word(std::string_view text) { return '\'' + backslashed(text, "\\'") + '\''; }

std::string shell_function_name(std::string program) {
  std::ranges::replace_if(program, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return '_' + program;
}

std::string bash_offer(const Completion& offer) {
  return offer.spelt(
      {"return", "offer=(-W " + sh_word(offer.words) + ")", "offer=(-f)", "offer=(-d)"});
}

std::string bash_script(const CommandSet& set) {
  std::string names;
  std::string values;
  std::string others;
  for (const Command& command : set.commands) {
    names += command.name + ' ';
    std::string flags;
    for (const Flag& flag : offered_flags(command)) {
      flags += (flags.empty() ? "--" : " --") + flag.name;
      if (!flag.value_name.empty()) {
        values += "      " + sh_word(command.name + " --" + flag.name);
        values += flag.letter != 0 ? " | " + sh_word(command.name + " -" + flag.letter) : "";
        values += ") " + bash_offer(Completion(flag)) + " ;;\n";
      }
    }
    const std::string offer_flags = "offer=(-W " + sh_word(flags) + ")";
    others += "      " + sh_word(command.name + ' ') + "*) if [[ $word == -* ]]; then ";
    others += offer_flags + "; else ";
    others +=
        (command.positional.empty() ? offer_flags : bash_offer(Completion(command))) + "; fi ;;\n";
  }
  const std::string function = shell_function_name(set.program);
  return function + R"sh(() {
  local word=$2 before=$3 offer=() earlier is_program=
  COMPREPLY=()
  # Bash splits --flag=value into three words.
  if [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
  for earlier in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
    if [[ $earlier == -- ]]; then is_program=1; fi
  done
  if ((COMP_CWORD == 1)); then
    offer=(-W )sh" +
         sh_word(names + "--help --version") + R"sh()
  elif [[ $before == -- ]]; then
    offer=(-c)
  elif [[ $is_program ]]; then
    offer=(-f)
  else
    case "${COMP_WORDS[1]} $before" in
)sh" + values +
         others + R"sh(      *) return ;;
    esac
  fi
  if [[ ${offer[0]} != -W ]]; then compopt -o filenames 2>/dev/null; fi
  mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word")
}
complete -F )sh" +
         function + ' ' + sh_word(set.program) + '\n';
}

std::string zsh_offer(const Completion& offer) {
  return offer.spelt({" ", '(' + offer.words + ')', "_files", "_files -/"});
}

std::string zsh_case(const Command& command) {
  std::string out = "    " + command.name + ")\n";
  if (command.takes_program) {
    out += R"sh(      if ((${words[(i)--]} < CURRENT)); then
        compset -n $((${words[(i)--]} + 1))
        _normal
        return
      fi
)sh";
  }
  out += "      _arguments";
  for (const Flag& flag : offered_flags(command)) {
    const bool has_value = !flag.value_name.empty();
    std::string rest = '[' + backslashed(first_sentence(flag.help), "\\[]:") + ']';
    rest += has_value ? ':' + backslashed(flag.value_name, ":") + ':' + zsh_offer(Completion(flag))
                      : "";
    out += " \\\n        " + sh_word("*--" + flag.name + (has_value ? "=" : "") + rest);
    out += flag.letter != 0 ? ' ' + sh_word(std::string("*-") + flag.letter + rest) : "";
  }
  for (const std::string& name : command.positional) {
    out += " \\\n        " + sh_word((command.repeats_positional ? "*:" : ":") + name + ':' +
                                     zsh_offer(Completion(command)));
  }
  return out + " ;;\n";
}

std::string zsh_script(const CommandSet& set) {
  const std::string function = shell_function_name(set.program);
  std::string names;
  std::string cases;
  for (const Command& command : set.commands) {
    names += "      " + sh_word(command.name + ':' + command.summary) + '\n';
    cases += zsh_case(command);
  }
  return "#compdef " + set.program + '\n' + function + R"sh(() {
  if ((CURRENT == 2)); then
    local -a names=(
)sh" + names +
         R"sh(      '--help:List the commands' '--version:Print the version')
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)sh" + cases +
         R"sh(  esac
}
# From a file in $fpath this is the first completion; otherwise it was sourced.
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  )sh" + function +
         "\nelse\n  compdef " + function + ' ' + sh_word(set.program) + "\nfi\n";
}

std::string fish_offer(const Completion& offer) {
  return offer.spelt({"", " -a " + fish_word(offer.words), " -F",
                      " -a '(__fish_complete_directories (commandline -ct | string replace -r -- "
                      "\"^--.*=\" \"\"))'"});
}

std::string fish_script(const CommandSet& set) {
  const std::string start = "complete -c " + fish_word(set.program);
  std::string out = start + " -f\n";
  out += start + " -n __fish_use_subcommand -l help -d 'List the commands'\n";
  out += start + " -n __fish_use_subcommand -l version -d 'Print the version'\n";
  for (const Command& command : set.commands) {
    out += start + " -n __fish_use_subcommand -a " + command.name;
    out += " -d " + fish_word(command.summary) + '\n';
    const std::string within =
        start + " -n 'contains -- " + command.name + " (commandline -opc)[2]'";
    if (Completion(command).kind != Completion::Kind::Nothing) {
      out += within + fish_offer(Completion(command)) + '\n';
    }
    out += command.takes_program ? start + " -n 'contains -- -- (commandline -opc)' -F\n" : "";
    for (const Flag& flag : offered_flags(command)) {
      out += within + " -l " + flag.name;
      out += flag.letter != 0 ? std::string(" -s ") + flag.letter : "";
      out += flag.value_name.empty() ? "" : " -r" + fish_offer(Completion(flag));
      const bool takes_no_file =
          !flag.value_name.empty() && Completion(flag).kind != Completion::Kind::Files;
      out += (takes_no_file ? " -f -d " : " -d ") + fish_word(first_sentence(flag.help)) + '\n';
    }
  }
  return out;
}

std::vector<std::string> shell_names() { return {"bash", "zsh", "fish"}; }

std::string script_for(const std::string& shell, const CommandSet& set) {
  if (shell == "bash") {
    return bash_script(set);
  }
  if (shell == "zsh") {
    return zsh_script(set);
  }
  if (shell == "fish") {
    return fish_script(set);
  }
  throw InputError(fmt::format("there is no completion for '{}'; {}", shell,
                               detail::suggest_names(shell, shell_names(), "shells")));
}

}  // namespace

Command completion_command(const CommandSet& set) {
  return {.name = "completion",
          .summary = "Print a script with which a shell completes commands and flags",
          .usages = {"bash|zsh|fish"},
          .positional = {"SHELL"},
          .examples = {{"Tab completion, in ~/.bashrc", "source <(rung completion bash)"},
                       {"In ~/.zshrc, after compinit", "source <(rung completion zsh)"},
                       {"In ~/.config/fish/config.fish", "rung completion fish | source"}},
          .run =
              [&set](const Arguments& arguments, Registry&) {
                print(script_for(arguments.positional.front(), set));
                return 0;
              },
          .choices = shell_names()};
}

}  // namespace rung::cli
