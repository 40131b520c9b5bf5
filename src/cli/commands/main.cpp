// The `rung` program. This file is no part of the library.

#include "rung/cli.hpp"

// Once installed, it must not fall back on the plug-in in its build tree.
int main(int argc, char** argv) { return rung::cli::main(argc, argv, {}, {""}); }
