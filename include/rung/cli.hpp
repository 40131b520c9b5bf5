#pragma once

#include "rung/registry.hpp"

namespace rung::cli {

/// The whole `rung` command, from the target `rung::cli`, with `registry` beside what is built in.
/// Return its result from `main`. It prints, handles SIGINT and SIGTERM during a run, and serves as
/// a worker when the program was started as one.
int main(int argc, const char* const* argv, Registry registry = {});

}  // namespace rung::cli
