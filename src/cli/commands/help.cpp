#include "cli/commands/help.hpp"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "output/terminal/terminal_text.hpp"

namespace rung::cli {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

class HelpPage {
 public:
  HelpPage(const CommandSet& set, const Terminal& terminal)
      : set_(set),
        terminal_(terminal),
        width_(std::clamp<std::size_t>(terminal.columns.value_or(80), 40, 100)) {}

  void paragraph(std::string_view text) {
    part();
    wrap(renamed(text), 0, 0);
  }

  void heading(const std::string& title) {
    part();
    text_ += terminal_.styled(title + ':', detail::Style::Strong) + '\n';
  }

  void usage(const std::string& words) {
    text_ += "  ";
    wrap(set_.program + ' ' + words, 2, 6);
  }

  /// Terms on the left and their meanings on the right, or below a term that is too long.
  void list(const Entries& entries) {
    const std::size_t longest_term = width_ * 3 / 8;
    std::size_t indent = 8;
    for (const auto& [term, meaning] : entries) {
      indent = std::max(indent, term.size() <= longest_term ? term.size() + 4 : 0);
    }
    for (const auto& [term, meaning] : entries) {
      text_ += "  " + term;
      text_ += term.size() + 4 <= indent ? std::string(indent - term.size() - 2, ' ')
                                         : '\n' + std::string(indent, ' ');
      wrap(renamed(meaning), indent, indent);
    }
  }

  /// A command is not wrapped, so that it can be pasted.
  void example(const Example& example) {
    text_ += "  ";
    wrap(example.about, 2, 2);
    text_ += "    " + terminal_.styled(renamed(example.command), detail::Style::Good) + '\n';
  }

  std::string finish() { return std::move(text_); }

 private:
  void part() { text_ += text_.empty() ? "" : "\n"; }

  void wrap(std::string_view text, std::size_t column, std::size_t indent) {
    for (bool is_first = true; !text.empty(); is_first = false) {
      const std::string_view word = text.substr(0, text.find(' '));
      text.remove_prefix(std::min(word.size() + 1, text.size()));
      const std::size_t size = detail::display_width(word);
      if (!is_first) {
        const bool fits = column + 1 + size <= width_;
        text_ += fits ? " " : '\n' + std::string(indent, ' ');
        column = fits ? column + 1 : indent;
      }
      text_ += word;
      column += size;
    }
    text_ += '\n';
  }

  /// With the program's own name in each `rung COMMAND`.
  std::string renamed(std::string_view original) const {
    constexpr std::string_view usual = "rung";
    std::string text(original);
    for (const Command& command : set_.commands) {
      const std::string call = std::string(usual) + ' ' + command.name;
      for (std::size_t at = text.find(call); at != std::string::npos;) {
        text.replace(at, usual.size(), set_.program);
        at = text.find(call, at + set_.program.size());
      }
    }
    return text;
  }

  const CommandSet& set_;
  const Terminal& terminal_;
  std::size_t width_;
  std::string text_;
};

std::string flag_term(const Flag& flag) {
  return (flag.letter != 0 ? std::string{'-', flag.letter, ',', ' '} : "") + "--" + flag.name +
         (flag.value_name.empty() ? "" : ' ' + flag.value_name);
}

void list_flags(HelpPage& page, const std::vector<Flag>& flags) {
  std::vector<std::string> listed = {""};
  for (const Flag& first : flags) {
    if (std::ranges::find(listed, first.group) != listed.end()) {
      continue;
    }
    listed.push_back(first.group);
    Entries entries;
    for (const Flag& flag : flags) {
      if (flag.group == first.group) {
        entries.emplace_back(flag_term(flag), flag.help);
      }
    }
    page.heading(first.group);
    page.list(entries);
  }
}

}  // namespace

std::string overview(const CommandSet& set, const Terminal& terminal) {
  HelpPage page(set, terminal);
  page.paragraph("Hyperparameter tuning and trial management.");
  page.heading("Usage");
  page.usage("COMMAND [ARGUMENT...]");
  page.usage("--help | --version");
  Entries commands;
  for (const Command& command : set.commands) {
    commands.emplace_back(command.name, command.summary);
  }
  page.heading("Commands");
  page.list(commands);
  page.heading("Examples");
  for (const Command& command : set.commands) {
    if (!command.examples.empty()) {
      page.example(command.examples.front());
    }
  }
  page.heading("Exit status");
  page.list({{"0", "Done"},
             {"1", "A trial or the storage failed, or there is no best trial"},
             {"2", "Bad input"},
             {"130", "Interrupted by SIGINT, SIGTERM or SIGHUP, and resumable"}});
  return page.finish();
}

std::string help_for(const CommandSet& set, const Command& command, const Terminal& terminal) {
  HelpPage page(set, terminal);
  page.paragraph(command.summary + (command.summary.ends_with('.') ? "" : "."));
  page.heading("Usage");
  for (const std::string& usage : command.usages) {
    page.usage(command.name + ' ' + usage);
  }
  for (const std::string& paragraph : command.details) {
    page.paragraph(paragraph);
  }
  list_flags(page, command.flags);
  if (!command.examples.empty()) {
    page.heading("Examples");
  }
  for (const Example& example : command.examples) {
    page.example(example);
  }
  return page.finish();
}

}  // namespace rung::cli
