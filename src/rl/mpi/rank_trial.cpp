#include "rl/mpi/rank_trial.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <fstream>
#include <iostream>
#include <thread>

#include "rung/detail/environment_variable.hpp"
#include "rung/json.hpp"

namespace rung::rl::detail {
namespace {

int whole_variable(const char* name, int otherwise) {
  const std::string text = environment_variable(name);
  return text.empty() ? otherwise : std::stoi(text);
}

Config config_of_trial() {
  const std::string path = environment_variable("RUNG_CONFIG");
  std::ifstream file(path);
  if (!file) {
    throw Error("it cannot see " + path + "; all nodes must share the experiment's directory");
  }
  return nlohmann::json::parse(file).get<Config>();
}

/// The ranks of a node take its devices in turn.
std::vector<int> gpu_of_rank() {
  const std::string visible = environment_variable("CUDA_VISIBLE_DEVICES");
  if (visible.empty()) {
    return {};
  }
  const int place =
      whole_variable("OMPI_COMM_WORLD_LOCAL_RANK", whole_variable("SLURM_LOCALID", 0));
  return {place % static_cast<int>(std::ranges::count(visible, ',') + 1)};
}

}  // namespace

RankTrial::RankTrial(std::size_t rank, std::int64_t checkpoint_frequency)
    : is_root_(rank == 0),
      checkpoint_frequency_(checkpoint_frequency),
      name_("rank" + std::to_string(rank) + '-' + std::to_string(std::time(nullptr))),
      config_(config_of_trial()),
      seed_(static_cast<std::uint32_t>(whole_variable("RUNG_SEED", 0))),
      resources_{.cpu = static_cast<double>(whole_variable("SLURM_CPUS_PER_TASK", 1))},
      gpus_(gpu_of_rank()),
      dir_(environment_variable("RUNG_TRIAL_DIR")) {
  if (const std::string dir = environment_variable("RUNG_RESTORE"); !dir.empty()) {
    restore_dir_ = dir;
  }
}

void RankTrial::warn(std::string text) {
  if (is_root_) {
    std::cerr << "warning: " + text + '\n';
  }
}

void RankTrial::hand_over(const Saver& save, Result& result) {
  // Wait for the driver to take the last checkpoint, so that they do not pile up. The wait is
  // bounded, because NFS may go on showing a directory that is gone.
  std::error_code absent;
  for (int looks = 0; looks < 1000 && std::filesystem::exists(handed_, absent); ++looks) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::string name = dir_ / ".rung_writing_ranks_XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error("it cannot make a directory in " + dir_.string());
  }
  handed_ = name;
  permissions(handed_, status(dir_).permissions());
  save(handed_);
  result.set("checkpoint", name);
}

bool RankTrial::deliver(Result result, const Saver& save, const Saver& /*export_model*/) {
  ++iteration_;
  const bool is_done = result.number("done").value_or(0) > 0;
  if (is_root_) {
    if (checkpoint_frequency_ > 0 && (is_done || iteration_ % checkpoint_frequency_ == 0)) {
      hand_over(save, result);
    }
    std::cout << "RUNG " +
                     to_string(Value::map({result.reported().begin(), result.reported().end()})) +
                     '\n'
              << std::flush;
  }
  return !is_done;
}

}  // namespace rung::rl::detail
