#include "flags.hpp"

#include <charconv>
#include <memory>
#include <sstream>
#include <system_error>

#include "rung/error.hpp"

namespace fashion {
namespace {

int whole_number(const std::string& flag, std::string_view text, int least) {
  int number = 0;
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number);
  if (error != std::errc() || end != last || number < least) {
    throw rung::InputError(flag + " is '" + std::string(text) +
                           "', needs a whole number of at least " + std::to_string(least));
  }
  return number;
}

std::filesystem::path directory(const std::string& flag, std::string_view text) {
  if (text.empty()) {
    throw rung::InputError(flag + " needs a directory");
  }
  return text;
}

void set(Flags& flags, const std::string& flag, std::string_view value) {
  if (flag == "--local-dir") {
    flags.local_dir = directory(flag, value);
  } else if (flag == "--data") {
    flags.data = directory(flag, value);
  } else if (flag == "--trials") {
    flags.trials = whole_number(flag, value, 1);
  } else if (flag == "--epochs") {
    flags.epochs = whole_number(flag, value, 1);
  } else if (flag == "--images") {
    flags.images = static_cast<std::size_t>(whole_number(flag, value, 10));
  } else if (flag == "--seed") {
    flags.seed = static_cast<std::uint64_t>(whole_number(flag, value, 0));
  } else if (flag == "--time-budget") {
    flags.time_budget_seconds = whole_number(flag, value, 1);
  } else {
    throw rung::InputError("there is no flag '" + flag + "'; --help lists them");
  }
}

}  // namespace

Flags parse_flags(std::span<const std::string_view> arguments) {
  Flags flags;
  for (std::size_t next = 0; next < arguments.size();) {
    const std::string_view argument = arguments[next++];
    if (argument == "--help" || argument == "-h") {
      flags.help = true;
    } else if (const std::size_t equals = argument.find('='); equals != std::string_view::npos) {
      set(flags, std::string(argument.substr(0, equals)), argument.substr(equals + 1));
    } else {
      const bool has_value = next < arguments.size() && !arguments[next].starts_with("--");
      set(flags, std::string(argument), has_value ? arguments[next++] : "");
    }
  }
  return flags;
}

std::string usage() {
  const Flags defaults;
  std::ostringstream text;
  text << "Tunes a small neural network on Fashion-MNIST, on every core.\n"
       << "After Ctrl-C, the same command carries on.\n\n"
       << "  --local-dir DIR        where results go (" << defaults.local_dir.string() << ")\n"
       << "  --data DIR             the four IDX files (" << defaults.data.string() << ")\n"
       << "  --trials N             configs to try (" << defaults.trials << ")\n"
       << "  --epochs N             the longest that one trains (" << defaults.epochs << ")\n"
       << "  --images N             training images, a tenth of them for validation ("
       << defaults.images << ")\n"
       << "  --seed N               decides the configs and the weights (" << defaults.seed << ")\n"
       << "  --time-budget SECONDS  stop early after this long (" << defaults.time_budget_seconds
       << ")\n";
  return text.str();
}

}  // namespace fashion
