#include "cli/commands/console.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <system_error>

#include "output/terminal/terminal_text.hpp"

namespace rung::cli {
namespace {

/// Whether stdout is a closed pipe, or a terminal that has hung up.
bool is_reader_gone() {
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

[[noreturn]] void throw_write_failure(int cause) {
  // A stream does not keep the cause of an earlier failure.
  if (cause == EPIPE || is_reader_gone()) {
    throw OutputClosed();
  }
  throw Error("the output cannot be written" +
              (cause != 0 ? ": " + std::generic_category().message(cause) : ""));
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw_write_failure(errno);
  }
}

void finish_printing() {
  errno = 0;
  const bool flushed = std::fflush(stdout) == 0 && std::cout.flush().good();
  if (!flushed || std::ferror(stdout) != 0) {
    throw_write_failure(errno);
  }
}

void print_error(std::string_view program, std::string_view message) {
  std::string text = std::string(program) + ": ";
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    text += detail::printable(line) + '\n';
    message.remove_prefix(std::min(line.size() + 1, message.size()));
  }
  text += text.ends_with('\n') ? "" : "\n";
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

Terminal Terminal::of_stdout() {
  if (isatty(STDOUT_FILENO) != 1) {
    return {};
  }
  winsize size{};
  const bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return {.columns = is_known ? size.ws_col : 80U, .has_colour = detail::shows_colour(stdout)};
}

std::string Terminal::styled(std::string_view text, detail::Style style) const {
  std::string out;
  detail::append_styled(out, text, has_colour ? style : detail::Style::Plain);
  return out;
}

}  // namespace rung::cli
