#pragma once

#include "rung/registry.hpp"

// The target rung::cli sets this to where its reinforcement learning plug-in is.
#ifndef RUNG_DETAIL_RL_PLUGIN
#define RUNG_DETAIL_RL_PLUGIN ""
#endif

namespace rung::detail {

/// The last place where the reinforcement learning plug-in is looked for.
struct RlPluginPlace {
  const char* path;
};

}  // namespace rung::detail

namespace rung::cli {

/// The whole `rung` command, from the target `rung::cli`, with `registry` beside what is built in.
/// Return its result from `main`. It prints, handles signals as `InterruptGuard` does during a run,
/// and serves as a worker when the program was started as one. Leave the last argument out.
int main(int argc, const char* const* argv, Registry registry = {},
         detail::RlPluginPlace rl_plugin = {RUNG_DETAIL_RL_PLUGIN});

}  // namespace rung::cli
