// What RUNG_PLUGIN would have made under another version of rung.

#include <cstdlib>

extern "C" const char* rung_plugin_build() { return "rung 0.0.1 on libstdc++"; }
extern "C" void rung_plugin_register() { std::abort(); }
