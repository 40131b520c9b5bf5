#pragma once

#include "rung/registry.hpp"
#include "rung/version.hpp"

// A plug-in hands C++ objects to its host, so both need the same rung and the same standard
// library.
#ifdef _LIBCPP_VERSION
#define RUNG_DETAIL_PLUGIN_BUILD "rung " RUNG_VERSION " on libc++"
#elif defined(_GLIBCXX_DEBUG)
#define RUNG_DETAIL_PLUGIN_BUILD "rung " RUNG_VERSION " on libstdc++ in debug mode"
#elif _GLIBCXX_USE_CXX11_ABI
#define RUNG_DETAIL_PLUGIN_BUILD "rung " RUNG_VERSION " on libstdc++"
#else
#define RUNG_DETAIL_PLUGIN_BUILD "rung " RUNG_VERSION " on the old ABI of libstdc++"
#endif

/// Makes a shared library that links `rung::rung` a plug-in, for `--plugin` and
/// `Registry::load_plugin`:
///
///     RUNG_PLUGIN(registry) { registry.add_trainable("mlp", rung::trainable<Mlp>()); }
///
/// It runs in the driver and in every worker, so leave slow loading to the first trial.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a parameter's name.
#define RUNG_PLUGIN(registry)                                                 \
  extern "C" [[gnu::visibility("default")]] const char* rung_plugin_build() { \
    return RUNG_DETAIL_PLUGIN_BUILD;                                          \
  }                                                                           \
  extern "C" [[gnu::visibility("default")]] void rung_plugin_register(rung::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
