#include "cluster/slurm.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

#include "cluster/agent_protocol.hpp"
#include "process/command.hpp"
#include "programs/executable.hpp"
#include "rung/detail/checks.hpp"
#include "rung/detail/environment_variable.hpp"
#include "text/numbers.hpp"
#include "text/strings.hpp"
#include "workers/worker_process.hpp"

namespace rung::detail {
namespace {

constexpr double slurm_patience_seconds = 120;
constexpr std::int64_t mebibyte = std::int64_t{1} << 20U;
constexpr std::int64_t unlimited_memory = std::numeric_limits<std::int64_t>::max() / 8192;

std::string ask_slurm(std::vector<std::string> command) {
  const std::string name = command.front();
  try {
    CommandOutcome outcome = run_command({.arguments = std::move(command)}, slurm_patience_seconds);
    if (!outcome.is_success()) {
      throw InputError(name + " failed: " + outcome.complaint());
    }
    return std::move(outcome.out);
  } catch (const InputError& error) {
    throw InputError(std::string("trials are to run on Slurm, but ") + error.what() +
                     "; on one machine, use the process executor");
  }
}

std::vector<std::string> pieces_of(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(text)};
  for (std::string piece; std::getline(stream, piece, separator);) {
    if (!piece.empty()) {
      pieces.push_back(std::move(piece));
    }
  }
  return pieces;
}

std::int64_t leading_integer(std::string_view text) {
  return parse_number<std::int64_t>(text.substr(0, text.find_first_not_of("0123456789")))
      .value_or(0);
}

/// `0-3,8` is five.
std::int64_t count_of_indices(std::string_view list) {
  std::int64_t count = 0;
  for (const std::string& range : pieces_of(list, ',')) {
    count += leading_integer(range.substr(range.find('-') + 1)) - leading_integer(range) + 1;
  }
  return count;
}

/// Of a list such as `gpu:a100:2(IDX:0,3),gpu:1,nic:4`. Before 19.05 only the indices are given.
int count_of_gpus(std::string_view gres) {
  std::int64_t count = 0;
  while (!gres.empty()) {
    const std::string_view name = gres.substr(0, gres.find_first_of("(,"));
    gres.remove_prefix(name.size());
    const std::string_view detail = gres.substr(0, gres.starts_with('(') ? gres.find(')') : 0);
    gres.remove_prefix(detail.size());
    gres.remove_prefix(std::min(gres.find_first_not_of("),"), gres.size()));
    if (name == "gpu" || name.starts_with("gpu:")) {
      count += detail.starts_with("(IDX:") ? count_of_indices(detail.substr(5))
                                           : leading_integer(name.substr(name.rfind(':') + 1));
    }
  }
  return static_cast<int>(count);
}

Capacity overridden(const Capacity& found, Capacity given) {
  given.cpu = given.cpu ? given.cpu : found.cpu;
  given.gpu = given.gpu ? given.gpu : found.gpu;
  given.memory_bytes = given.memory_bytes.value_or(found.memory_bytes.value_or(unlimited_memory));
  return given;
}

void grow_to(Capacity& largest, const Capacity& node) {
  largest.cpu = std::max(largest.cpu, node.cpu);
  largest.gpu = std::max(largest.gpu, node.gpu);
  largest.memory_bytes = std::max(largest.memory_bytes, node.memory_bytes);
}

std::unique_ptr<Pool> pool_of_allocation(const Capacity& given) {
  const std::string job = own_job();
  std::vector<Pool::Node> nodes;
  Capacity largest{.custom = given.custom};
  for (const AllocatedNodes& alike :
       read_allocation(ask_slurm({"scontrol", "show", "job", "--details", job}))) {
    for (std::string& name :
         pieces_of(ask_slurm({"scontrol", "show", "hostnames", alike.hosts}), '\n')) {
      grow_to(largest, nodes.emplace_back(std::move(name), overridden(alike.each, given)).capacity);
    }
  }
  if (nodes.empty()) {
    throw InputError("SLURM_JOB_ID is " + job +
                     ", but that job holds no nodes; unset it to queue workers as jobs");
  }
  largest.nodes = static_cast<int>(nodes.size());
  return std::make_unique<Pool>(largest, nodes);
}

/// A trial must fit the largest node, but how many run at once is for Slurm to say.
std::unique_ptr<Pool> pool_of_queue(const Capacity& given) {
  Capacity largest{.cpu = 0, .gpu = 0};
  for (const std::string& line :
       pieces_of(ask_slurm({"sinfo", "--noheader", "--exact", "--format=%c %G"}), '\n')) {
    grow_to(largest, {.cpu = static_cast<double>(leading_integer(line)),
                      .gpu = count_of_gpus(line.substr(line.find(' ') + 1))});
  }
  const Capacity all = overridden({.cpu = 1e9, .gpu = 4096}, given);
  return std::make_unique<Pool>(overridden(largest, given), std::vector<Pool::Node>{{"", all}});
}

/// srun reads its options from variables too, and a job sets them for its own tasks.
void forget_options_of_job(ChildOptions& srun) {
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    const bool is_needed =
        name == "SLURM_JOB_ID" || name == "SLURM_JWT" || name.starts_with("SLURM_CONF");
    if (!is_needed && (name.starts_with("SLURM_") || name.starts_with("SRUN_"))) {
      srun.variables[name] = std::nullopt;
    }
  }
}

/// If it has been rebuilt meanwhile, this is the new one.
std::string own_file() {
  constexpr std::string_view mark = " (deleted)";
  const std::string file = std::filesystem::read_symlink("/proc/self/exe");
  return file.substr(0, file.size() - (file.ends_with(mark) ? mark.size() : 0));
}

std::vector<std::string> request_for(const Resources& resources) {
  const auto whole = [](double amount) { return std::to_string(std::llround(std::ceil(amount))); };
  std::vector<std::string> request{"--cpus-per-task=" + whole(std::max(resources.cpu, 1.0))};
  if (resources.memory_bytes > 0) {
    request.push_back("--mem=" + std::to_string((resources.memory_bytes - 1) / mebibyte + 1) + 'M');
  }
  if (resources.gpu > 0) {
    request.push_back("--gres=gpu:" + whole(resources.gpu));
  }
  return request;
}

}  // namespace

bool is_in_allocation() { return !environment_variable("SLURM_JOB_ID").empty(); }

std::string own_job() {
  // The last task of an array has the id that also names the whole array.
  const std::string array = environment_variable("SLURM_ARRAY_JOB_ID");
  const std::string task = environment_variable("SLURM_ARRAY_TASK_ID");
  return array.empty() || task.empty() ? environment_variable("SLURM_JOB_ID") : array + '_' + task;
}

void check_slurm_options(const SlurmOptions& options) {
  for (const std::string& argument : options.arguments) {
    require(argument.starts_with("--") && argument.size() > 2 &&
                argument.find('\0') == std::string::npos,
            "an option for Slurm", argument, "a long one with its value, as in --partition=gpu");
    const std::string name = argument.substr(2, argument.find('=') - 2);
    // srun takes any start of a name that is not ambiguous.
    for (const std::string_view taken : {"input", "output", "error", "label", "pty", "nodes",
                                         "ntasks", "export", "chdir", "multi-prog"}) {
      require(!taken.starts_with(name), "an option for Slurm", argument,
              "left to rung, which sets it");
    }
  }
  require(options.idle_seconds >= 0, "execution.slurm.idle_seconds", options.idle_seconds,
          "at least 0");
  require(options.silence_seconds >= 1 && options.silence_seconds <= 1e6,
          "execution.slurm.silence_seconds", options.silence_seconds, "from 1 to 1e6");
  require(options.wait_seconds.value_or(1) > 0, "execution.slurm.wait_seconds",
          options.wait_seconds.value_or(1), "above 0, or unset");
}

std::vector<AllocatedNodes> read_allocation(std::string_view details) {
  std::vector<AllocatedNodes> all;
  for (const std::string& line : pieces_of(details, '\n')) {
    const std::vector<std::string> words = pieces_of(line, ' ');
    if (words.size() < 2 || !words[0].starts_with("Nodes=") || !words[1].starts_with("CPU_IDs=")) {
      continue;
    }
    AllocatedNodes& nodes = all.emplace_back(AllocatedNodes{.each = {.gpu = 0}});
    for (const std::string& word : words) {
      const std::string value = word.substr(word.find('=') + 1);
      if (word.starts_with("Nodes=")) {
        nodes.hosts = value;
      } else if (word.starts_with("CPU_IDs=")) {
        nodes.each.cpu = static_cast<double>(count_of_indices(value));
      } else if (word.starts_with("Mem=") && leading_integer(value) > 0) {
        nodes.each.memory_bytes = leading_integer(value) * mebibyte;
      } else if (word.starts_with("GRES")) {
        nodes.each.gpu = count_of_gpus(value);
      }
    }
  }
  return all;
}

Pool& slurm_pool(const ResourcePool& local) {
  return PoolAccess::pool(local).twin([](const Capacity& given) {
    require(given.nodes == 1, "the number of emulated nodes", given.nodes, "1 on Slurm");
    return is_in_allocation() ? pool_of_allocation(given) : pool_of_queue(given);
  });
}

ChildOptions agent_command(const SlurmOptions& options, const Resources& resources,
                           const std::string& node, const std::string& experiment) {
  // On SIGTERM srun gives its job back, also from the queue.
  ChildOptions srun{.file = find_executable("srun"),
                    .arguments = {"srun", "--job-name=rung-" + experiment},
                    .variables = {{worker_variable, std::string(agent_role)}},
                    .grace_seconds = 5};
  const auto add = [&](const std::vector<std::string>& more) {
    srun.arguments.insert(srun.arguments.end(), more.begin(), more.end());
  };
  for (const char* name :
       {"SLURM_LABELIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE"}) {
    srun.variables[name] = std::nullopt;
  }
  if (node.empty()) {
    add(request_for(resources));
  } else {
    // rung shares each node out itself: after a node is lost, exclusive steps can wait for ever.
    forget_options_of_job(srun);
    add({"--overlap", "--cpu-bind=none", "--mem=0", "--nodelist=" + node});
  }
  add(options.arguments);
  add({"--nodes=1", "--ntasks=1", "--unbuffered", "--export=ALL", "--mpi=none"});
  std::vector<std::string> program = own_arguments();
  program.at(0) = own_file();
  std::ranges::replace(program, std::string(":"), std::string(colon_for_srun));
  add(program);
  return srun;
}

void cancel_step(const std::string& step) {
  const std::string job = step.substr(0, step.find('.'));
  // Without its step's number, this would be the driver's own job.
  if (!job.empty() && !step.ends_with('.')) {
    run_command(
        {.arguments = {"scancel", is_in_allocation() ? own_job() + step.substr(job.size()) : job}},
        10);
  }
}

}  // namespace rung::detail
