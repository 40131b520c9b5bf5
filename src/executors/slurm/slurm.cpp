#include "executors/slurm/slurm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <sstream>

#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"
#include "os/process/command.hpp"
#include "rung/detail/checks.hpp"
#include "rung/detail/environment_variable.hpp"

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
      throw InputError(fmt::format("{} failed: {}", name, outcome.complaint()));
    }
    return std::move(outcome.out);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("trials are to run on Slurm, but {}; on one machine, use the process executor",
                    error.what()));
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

/// Of `gres:gpu:2,gres:nic:1`, which later versions write as `gres/nic:1`, this is `nic:1`.
std::string gres_but_gpus(std::string_view tres) {
  std::string others;
  for (const std::string& each : pieces_of(tres, ',')) {
    const bool has_prefix = each.starts_with("gres:") || each.starts_with("gres/");
    const std::string gres = each.substr(has_prefix ? 5 : 0);
    if (gres.substr(0, gres.find_first_of(":=")) != "gpu") {
      others.append(others.empty() ? "" : ",").append(gres);
    }
  }
  return others;
}

std::string value_in(const std::string& word) { return word.substr(word.find('=') + 1); }

AllocatedNodes read_nodes(const std::vector<std::string>& words) {
  AllocatedNodes nodes{.each = {.gpu = 0}};
  for (const std::string& word : words) {
    const std::string value = value_in(word);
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
  return nodes;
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

/// A step would inherit the job's request, which need not describe this node. `--gres` cannot say
/// what does if the job's nodes differ or mix types of GPU, but `--gpus` can.
std::vector<std::string> step_options_for(const AllocatedNodes& nodes) {
  std::vector<std::string> options;
  if (!nodes.het_group.empty()) {
    options.push_back("--het-group=" + nodes.het_group);
  }
  if (const int gpus = nodes.each.gpu.value_or(0); gpus > 0) {
    options.push_back("--gpus=" + std::to_string(gpus));
    // A step that asks for anything inherits nothing.
    if (!nodes.other_gres.empty()) {
      options.push_back("--gres=" + nodes.other_gres);
    }
  }
  return options;
}

std::unique_ptr<Pool> pool_of_allocation(const Capacity& given) {
  const std::string job = own_job();
  const std::vector<AllocatedNodes> groups =
      read_allocation(ask_slurm({"scontrol", "show", "job", "--details", job}));
  const bool holds_gpus =
      std::ranges::any_of(groups, [](const AllocatedNodes& alike) { return alike.each.gpu > 0; });
  std::vector<Pool::Node> nodes;
  Capacity largest{.custom = given.custom};
  for (const AllocatedNodes& alike : groups) {
    Capacity each = overridden(alike.each, given);
    // Any further device is another job's.
    each.gpu = holds_gpus ? std::min(each.gpu, alike.each.gpu) : each.gpu;
    grow_to(largest, each);
    for (std::string& name :
         pieces_of(ask_slurm({"scontrol", "show", "hostnames", alike.hosts}), '\n')) {
      nodes.emplace_back(std::move(name), each, step_options_for(alike));
    }
  }
  if (nodes.empty()) {
    throw InputError(fmt::format(
        "SLURM_JOB_ID is {}, but that job holds no nodes; unset it to queue workers as jobs", job));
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

}  // namespace

bool is_in_allocation() { return !environment_variable("SLURM_JOB_ID").empty(); }

std::string own_job() {
  // The last task of an array has the id that also names the whole array.
  const std::string array = environment_variable("SLURM_ARRAY_JOB_ID");
  const std::string task = environment_variable("SLURM_ARRAY_TASK_ID");
  return array.empty() || task.empty() ? environment_variable("SLURM_JOB_ID") : array + '_' + task;
}

std::vector<AllocatedNodes> read_allocation(std::string_view details) {
  std::vector<AllocatedNodes> all;
  // Each part of a heterogeneous job has a record of its own.
  std::string het_group;
  for (const std::string& line : pieces_of(details, '\n')) {
    const std::vector<std::string> words = pieces_of(line, ' ');
    if (line.starts_with("JobId=")) {
      const bool is_part = words.size() > 2 && words[1].starts_with("HetJobId=");
      het_group = is_part ? value_in(words[2]) : "";
    } else if (words.size() > 1 && words[0].starts_with("Nodes=") &&
               words[1].starts_with("CPU_IDs=")) {
      all.push_back(read_nodes(words));
      all.back().het_group = het_group;
    } else if (words.size() == 1 && words[0].starts_with("TresPerNode=")) {
      for (AllocatedNodes& nodes : all) {
        if (nodes.het_group == het_group) {
          nodes.other_gres = gres_but_gpus(value_in(words[0]));
        }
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
