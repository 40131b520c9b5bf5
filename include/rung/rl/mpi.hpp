#pragma once

#include "rung/rl/catalog.hpp"

namespace rung::rl {

/// The whole `main` of one MPI rank, for a program like `rung-mpi` that has a catalog of its own.
/// It needs the target `rung::rl_mpi`. `rung run` starts the ranks as one trial:
///
///     rung run --env Mine --stop ... -- mpirun -n 8 ./my-ranks PPO
int mpi_main(int argc, char** argv, const Catalog& catalog = {});

}  // namespace rung::rl
