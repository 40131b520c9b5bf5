#include "os/process/command.hpp"

#include <cstdlib>

#include "core/text/strings.hpp"
#include "os/process/countdown.hpp"
#include "os/process/executable.hpp"

namespace rung::detail {

std::string CommandOutcome::complaint() const {
  const std::string_view text = std::string_view(err).substr(0, err.find_last_not_of(" \r\n") + 1);
  if (!ending) {
    return "it gave no answer in time";
  }
  std::string lines(text);
  for (int joined = 1; joined < 3 && lines.find('\n') != std::string::npos; ++joined) {
    lines[lines.rfind('\n')] = ' ';
  }
  std::erase(lines, '\t');
  return text.empty() ? "it " + ending->describe()
                      : valid_utf8(lines.substr(lines.rfind('\n') + 1));
}

CommandOutcome run_command(ChildOptions options, std::optional<double> timeout_seconds,
                           const std::stop_token& stop) {
  constexpr std::size_t most_error_bytes = std::size_t{64} << 10U;
  options.file = find_executable(options.arguments.front());
  Child child(options);
  const Bell bell;
  const std::stop_callback ring(stop, [&] { bell.ring(); });
  const Countdown patience(timeout_seconds.value_or(1e9));
  CommandOutcome outcome;
  while (child.out() || child.err() || !child.ending()) {
    if (stop.stop_requested() || patience.seconds_left() <= 0) {
      return outcome;
    }
    wait_for_input({&child.out(), &child.err(), &child.news(), &bell.descriptor()},
                   patience.seconds_left());
    child.take_news();
    outcome.out += child.out().read_some();
    outcome.err += child.err().read_some();
    outcome.err.erase(0, std::max(outcome.err.size(), most_error_bytes) - most_error_bytes);
  }
  outcome.ending = child.ending();
  return outcome;
}

}  // namespace rung::detail
