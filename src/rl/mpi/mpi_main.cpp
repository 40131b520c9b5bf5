#include <boost/mpi/collectives/all_reduce.hpp>
#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <charconv>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>

#include "rl/mpi/rank_trial.hpp"
#include "rl/training/algorithm.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/rl/mpi.hpp"

namespace rung::rl {
namespace detail {
namespace {

constexpr const char* rank_usage =
    "start it as a trial: rung run [FLAG...] -- mpirun -n RANKS rung-mpi PPO|BA3C "
    "[--checkpoint-freq N]";

class MpiCommunicator final : public Communicator {
 public:
  std::size_t rank() const override { return static_cast<std::size_t>(world_.rank()); }
  std::size_t size() const override { return static_cast<std::size_t>(world_.size()); }
  void sum(std::span<float> numbers) override { add_up(numbers); }
  void sum(std::span<double> numbers) override { add_up(numbers); }

 private:
  template <class Number>
  void add_up(std::span<Number> numbers) const {
    boost::mpi::all_reduce(
        world_, boost::mpi::inplace(numbers.data()), static_cast<int>(numbers.size()),
        std::plus<Number>());  // NOLINT(modernize-use-transparent-functors): it stands for MPI_SUM.
  }

  boost::mpi::communicator world_;
};

std::int64_t checkpoint_frequency_in(std::span<const std::string> flags) {
  if (flags.empty()) {
    return 1;
  }
  std::int64_t frequency = -1;
  const std::string text = flags.size() == 2 ? flags[0] + '=' + flags[1] : flags[0];
  constexpr std::string_view flag = "--checkpoint-freq=";
  const char* const end = text.data() + text.size();
  if (flags.size() > 2 || !text.starts_with(flag) ||
      std::from_chars(text.data() + flag.size(), end, frequency).ptr != end || frequency < 0) {
    throw InputError("after the algorithm only --checkpoint-freq may come, with a whole number; " +
                     std::string(rank_usage));
  }
  return frequency;
}

/// mpirun passes no variables on over ssh.
void broadcast_variables() {
  const boost::mpi::communicator world;
  for (const char* name :
       {"RUNG_CONFIG", "RUNG_SEED", "RUNG_TRIAL_DIR", "RUNG_RESTORE", "RUNG_PYTHON"}) {
    std::string text = environment_variable(name);
    auto size = static_cast<int>(text.size());
    boost::mpi::broadcast(world, size, 0);
    text.resize(static_cast<std::size_t>(size));
    boost::mpi::broadcast(world, text.data(), size, 0);
    if (world.rank() != 0 && !text.empty()) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread of ours runs yet.
      ::setenv(name, text.c_str(), 1);
    }
  }
}

void run_rank(const std::vector<std::string>& words, const Catalog& catalog) {
  broadcast_variables();
  if (words.empty() || (words[0] != "PPO" && words[0] != "BA3C") ||
      !RankTrial::is_started_by_rung()) {
    throw InputError(rank_usage);
  }
  MpiCommunicator communicator;
  RankTrial trial(communicator.rank(), checkpoint_frequency_in(std::span(words).subspan(1)));
  AnyTrainable::from_factory(words[0], [&] {
    std::unique_ptr<Algorithm> algorithm =
        words[0] == "PPO" ? make_ppo(catalog) : make_ba3c(catalog);
    algorithm->join(communicator);
    return algorithm;
  })(trial);
}

}  // namespace
}  // namespace detail

int mpi_main(int argc, char** argv, const Catalog& catalog) {
  const boost::mpi::environment mpi(argc, argv, boost::mpi::threading::serialized);
  try {
    detail::run_rank({argv + 1, argv + argc}, catalog);
    return 0;
  } catch (const std::exception& error) {
    const boost::mpi::communicator world;
    const std::string node = detail::environment_variable("SLURMD_NODENAME");
    std::cerr << "rank " + std::to_string(world.rank()) + " on " +
                     (node.empty() ? boost::mpi::environment::processor_name() : node) +
                     " failed: " + error.what() + '\n';
    // The others would wait for this one for ever.
    world.abort(1);
    return 1;
  }
}

}  // namespace rung::rl
