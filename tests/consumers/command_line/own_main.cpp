#include <rung/cli.hpp>

int main(int argc, char** argv) { return rung::cli::main(argc, argv); }
