#pragma once

// All of rung, except the opt-in <rung/cli.hpp>, <rung/conformance.hpp>, <rung/json.hpp>,
// <rung/plugin.hpp>, <rung/rl.hpp> and <rung/simulate.hpp>.

#include "rung/analysis.hpp"
#include "rung/error.hpp"
#include "rung/experiment.hpp"
#include "rung/image.hpp"
#include "rung/interrupt.hpp"
#include "rung/program.hpp"
#include "rung/registry.hpp"
#include "rung/run.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "rung/schedulers/fifo.hpp"
#include "rung/schedulers/hyperband.hpp"
#include "rung/schedulers/median_stopping.hpp"
#include "rung/schedulers/population_based_training.hpp"
#include "rung/schedulers/promoting_hyperband.hpp"
#include "rung/searchers/cma_es.hpp"
#include "rung/searchers/gaussian_process.hpp"
#include "rung/searchers/grid_search.hpp"
#include "rung/searchers/random_search.hpp"
#include "rung/searchers/sobol.hpp"
#include "rung/searchers/tpe.hpp"
#include "rung/study.hpp"
#include "rung/terminal_progress.hpp"
#include "rung/version.hpp"
#include "rung/worker.hpp"
