#pragma once

#include <filesystem>

#include "rung/registry.hpp"

// The target rung::cli sets this to where its reinforcement learning plug-in is.
#ifndef RUNG_DETAIL_RL_PLUGIN
#define RUNG_DETAIL_RL_PLUGIN ""
#endif

namespace rung::cli {

/// The whole `rung` command, from the target `rung::cli`, with `registry` beside what is built in.
/// Return its result from `main`. It prints, handles SIGINT and SIGTERM during a run, and serves as
/// a worker when the program was started as one. `rl_plugin` is the last place where it looks for
/// the reinforcement learning plug-in, if that is needed.
int main(int argc, const char* const* argv, Registry registry = {},
         const std::filesystem::path& rl_plugin = RUNG_DETAIL_RL_PLUGIN);

}  // namespace rung::cli
