// The `rung` program. This file is no part of the library.

#include "rung/cli.hpp"

int main(int argc, char** argv) { return rung::cli::main(argc, argv); }
