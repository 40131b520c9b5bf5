#include "rung/rl/mpi.hpp"

int main(int argc, char** argv) { return rung::rl::mpi_main(argc, argv); }
