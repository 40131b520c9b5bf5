#pragma once

#include <cstdio>
#include <string_view>

// SIGPIPE and SIGHUP end a process by default, though neither need end its work.

namespace rung::detail {

/// Whether nobody has chosen to ignore or to handle it.
bool has_default_action(int signal);

/// If the signal still has its default action, makes this process survive it, and returns true.
/// Unlike with `SIG_IGN`, the signal still ends its forks and the programs that it starts.
bool outlast(int signal);

/// Writes and flushes, and drops what the stream does not take. It raises no SIGPIPE, and leaves
/// the host's handling of that signal alone.
void write_if_open(std::FILE* stream, std::string_view bytes);

}  // namespace rung::detail
