#pragma once

#include <cstdio>
#include <string_view>

// SIGPIPE and SIGHUP end a process by default, though neither need end its work.

namespace rung::detail {

/// Whether nobody has chosen to ignore or to handle it.
bool has_default_action(int signal);

/// Has this process outlast a signal that still has its default action, and returns whether it
/// had. Unlike with `SIG_IGN`, the forks and the programs that it starts still end on it.
bool outlast(int signal);

/// Writes and flushes, and drops what the stream does not take. It raises no SIGPIPE, and leaves
/// the host's handling of that signal alone.
void write_if_open(std::FILE* stream, std::string_view bytes);

}  // namespace rung::detail
