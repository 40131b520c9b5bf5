// Writes the report of a large experiment to `RUNG_BENCH_REPORT`, for a browser to open.

#include "rung/report.hpp"

#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "harness.hpp"
#include "rung/run.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "rung/searchers/random_search.hpp"

namespace rung::bench {
namespace {

void descend(const Config& config, Trial& trial) {
  const double floor = std::pow(std::log10(config.get<double>("lr")) + 2.5, 2) +
                       config.get<double>("dropout") + 8 / config.get<double>("width");
  for (int step = 1; trial.report({{"loss", floor + (3.0 / step)}}); ++step) {
  }
}

void report(benchmark::State& state) {
  const char* const file = secure_getenv("RUNG_BENCH_REPORT");
  if (file == nullptr) {
    throw std::runtime_error("RUNG_BENCH_REPORT is not set; use scripts/bench report");
  }
  while (state.KeepRunning()) {
    const std::filesystem::path dir = std::filesystem::path(file).parent_path();
    run({.trainable = descend,
         .space = {{"lr", loguniform(1e-5, 1)},
                   {"dropout", uniform(0, 0.5)},
                   {"width", choice({16, 64, 256})},
                   {"optimizer", choice({"adam", "sgd"})},
                   {"decay", loguniform(1e-6, 1e-2)},
                   {"momentum", uniform(0, 1)},
                   {"warmup", uniform(0, 1)},
                   {"clip", uniform(0, 1)}},
         .objective = minimize("loss"),
         .num_samples = scaled(10'000),
         .scheduler = AsyncHyperBand({.max_t = 81}),
         .searcher = RandomSearch(),
         .storage = {.local_dir = dir, .logs = LogOptions::none()}});
    const Clock::time_point start = Clock::now();
    write_report(Analysis::open(dir / "default"), file);
    state.SetIterationTime(seconds_since(start));
    state.counters["writing_s"] = seconds_since(start);
  }
}

BENCHMARK(report)->Apply(once);

}  // namespace
}  // namespace rung::bench
