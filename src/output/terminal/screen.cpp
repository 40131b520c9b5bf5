#include "output/terminal/screen.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include "os/process/quiet_signals.hpp"
#include "rung/detail/environment_variable.hpp"

namespace rung::detail {
namespace {

// From the first cell, tmux would copy each frame into its history: hence the space.
constexpr std::string_view clear_downwards = "\r \x1b[J\r\x1b[K";
// A terminal may draw a character wider than it is listed, or shrink just before a frame.
constexpr std::string_view wrap_off = "\x1b[?7l";
constexpr std::string_view wrap_on = "\x1b[?7h";

/// Where a table shows; negative if none does.
std::atomic<int> table_descriptor = -1;

bool is_capable_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) == 1 && environment_variable("TERM") != "dumb";
}

}  // namespace

bool shows_colour(std::FILE* stream) {
  return is_capable_terminal(stream) && environment_variable("NO_COLOR").empty();
}

void append_styled(std::string& out, std::string_view text, Style style) {
  constexpr auto codes = std::to_array<std::string_view>({"", "1", "2", "32", "33", "31"});
  if (style != Style::Plain) {
    out.append("\x1b[").append(codes.at(static_cast<std::size_t>(style))).append("m");
    out.append(text).append("\x1b[m");
  } else {
    out += text;
  }
}

Screen::Screen(std::FILE* stream)
    : stream_(stream),
      is_terminal_(is_capable_terminal(stream)),
      has_colour_(shows_colour(stream)) {}

Screen::~Screen() {
  if (!table_.empty()) {
    table_descriptor = -1;
  }
}

std::optional<Area> Screen::area() const {
  if (!is_terminal_) {
    return std::nullopt;
  }
  if (const pid_t owner = tcgetpgrp(fileno(stream_)); owner > 0 && owner != getpgrp()) {
    return std::nullopt;
  }
  winsize size{};
  if (ioctl(fileno(stream_), TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    size.ws_col = 80;
    size.ws_row = 24;
  }
  return Area{.columns = size.ws_col, .rows = size.ws_row - 1U};
}

void Screen::show(const Lines& kept, Lines table) {
  if (kept.empty() && table == table_) {
    return;
  }
  std::string out;
  if (!table_.empty() || !table.empty()) {
    out = clear_downwards;
    table_descriptor = table.empty() ? -1 : fileno(stream_);
  }
  for (const Line& line : kept) {
    append(out, line);
    out += '\n';
  }
  if (!table.empty()) {
    out += wrap_off;
    for (const Line& line : table) {
      out += "\r\n";
      append(out, line);
    }
    out.append(wrap_on).append("\r\x1b[").append(std::to_string(table.size())).append("A");
  }
  table_ = std::move(table);
  // One write, so that it does not flicker. A stream that fails is no reason to end a run.
  write_if_open(stream_, out);
}

void Screen::append(std::string& out, const Line& line) const {
  append_styled(out, line.text, has_colour_ ? line.style : Style::Plain);
}

void clear_table_before_exit() {
  pollfd terminal{.fd = table_descriptor, .events = POLLOUT, .revents = 0};
  if (poll(&terminal, 1, 0) == 1 && terminal.revents == POLLOUT) {
    [[maybe_unused]] const ssize_t written =
        write(terminal.fd, clear_downwards.data(), clear_downwards.size());
  }
}

}  // namespace rung::detail
