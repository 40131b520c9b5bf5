#include "cli/spec/resources_reader.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "cli/spec/space_reader.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

/// An amount may be an `eval` over the config, as long as every trial gets the same.
Setting worked_out(Setting amount, const Specification& spec) {
  if (amount.value.find("eval") == nullptr) {
    return amount;
  }
  // Messages of the space's reader then name the amount.
  const std::string key = amount.name;
  Item config = spec.config;
  config.entries.push_back({.key = key, .place = amount.place, .value = amount.value});
  Notices repeated;
  const Space space = read_space(config, repeated);
  const auto draw = [&](std::uint64_t seed) { return Value(space.sample(seed).at(key)); };
  const Value first = draw(0);
  constexpr std::uint64_t draws = 64;
  for (std::uint64_t seed = 1; seed < draws; ++seed) {
    if (draw(seed) != first) {
      amount.refuse("differs from trial to trial, but all get the same resources; give a number");
    }
  }
  amount.value = scalar_item(first, amount.place);
  return amount;
}

void add_resource(const std::string& name, const Setting& amount, Resources& resources) {
  if (name == "cpu" || name == "CPU") {
    resources.cpu += amount.amount();
  } else if (name == "gpu" || name == "GPU") {
    resources.gpu += amount.amount();
  } else if (name == "memory") {
    resources.memory_bytes += amount.bytes();
  } else if (name == "custom_resources") {
    for (const auto& [custom, member] : amount.members()) {
      resources.custom[custom] += member.amount();
    }
  } else {
    resources.custom[name] += amount.amount();
  }
}

void check_gpu_share(const Setting& setting, double gpus) {
  if (gpus > 1 && gpus != std::floor(gpus)) {
    setting.refuse("asks for " + detail::significant(gpus, 12) +
                   " GPUs; ask for whole devices, or for a fraction of one");
  }
}

bool sets_gpus(const Setting& n_gpus, const Settings& settings) {
  const Setting* resources = settings.find("resources_per_trial");
  return n_gpus.is_flag || resources == nullptr || !resources->is_flag;
}

}  // namespace

void read_resources(const Setting& setting, Specification& spec) {
  // Ray kept apart what a trial's helper processes need. Here they are the trial's own threads.
  constexpr std::string_view extra = "extra_";
  const std::map<std::string, Setting> amounts = setting.members();
  Resources resources{.cpu = amounts.contains("cpu") || amounts.contains("CPU") ? 0.0 : 1.0};
  for (const auto& [key, amount] : amounts) {
    const std::string name = key.starts_with(extra) ? key.substr(extra.size()) : key;
    if (name == "object_store_memory" || name == "driver_cpu_limit" || name == "driver_gpu_limit") {
      spec.notices.push_back(amount.says("has no meaning outside Ray, and is ignored"));
    } else {
      add_resource(name, worked_out(amount, spec), resources);
    }
  }
  std::erase_if(resources.custom, [](const auto& custom) { return custom.second == 0; });
  check_gpu_share(setting, resources.gpu);
  spec.experiment.resources = std::move(resources);
}

void read_n_gpus(const Setting& setting, Specification& spec) {
  check_gpu_share(setting, setting.amount());
  if (sets_gpus(setting, spec.settings)) {
    spec.experiment.resources.gpu = setting.amount();
  }
}

void read_custom_capacity(const Setting& setting, Specification& spec) {
  for (const auto& [name, amount] : setting.members()) {
    spec.capacity.custom[name] = amount.amount();
  }
}

void check_fit(const Specification& spec, const Capacity& capacity) {
  const Resources& wanted = spec.experiment.resources;
  const Setting* request = spec.settings.find("resources_per_trial");
  const bool is_on_slurm = spec.experiment.execution.executor == Executor::Slurm;
  const std::string local_holder = capacity.nodes > 1 ? "each node" : "the pool";
  const auto check = [&](const Setting* asker, const std::string& resource, double amount,
                         double there, const std::string& remedy) {
    // The pool counts in millionths.
    if (amount <= there + 1e-6) {
      return;
    }
    const std::string complaint = "asks for " + resource + ' ' + detail::significant(amount, 15) +
                                  ", but " + (is_on_slurm ? "the largest node" : local_holder) +
                                  " has " + detail::significant(there, 15) +
                                  ", so no trial could ever start; " + remedy;
    throw InputError(asker != nullptr ? asker->says(complaint) : "each trial " + complaint);
  };
  const std::string less = "ask for less with --resources-per-trial, or ";
  check(request, "cpu", wanted.cpu, capacity.cpu.value_or(0), less + "raise --num-cpus");
  check(request, "memory", static_cast<double>(wanted.memory_bytes),
        static_cast<double>(capacity.memory_bytes.value_or(0)), less + "raise --ray-memory");

  const Setting* n_gpus = spec.settings.find("n_gpus");
  const bool is_by_count = n_gpus != nullptr && sets_gpus(*n_gpus, spec.settings);
  check(is_by_count ? n_gpus : request, "gpu", wanted.gpu, capacity.gpu.value_or(0),
        std::string(is_by_count ? "--n_gpus 0" : R"(--resources-per-trial '{"gpu": 0}')") +
            " runs on the CPU. " +
            (is_on_slurm
                 ? "If a larger node is to come, give its GPUs in --num-gpus"
                 : "If this machine has enough GPUs, check CUDA_VISIBLE_DEVICES and --num-gpus"));

  std::vector<std::string> known{"cpu", "gpu", "memory"};
  for (const auto& custom : capacity.custom) {
    known.push_back(custom.first);
  }
  for (const auto& [name, amount] : wanted.custom) {
    const auto there = capacity.custom.find(name);
    const std::string give = "give the pool some with --custom-resources";
    check(request, detail::in_quotes(name), amount,
          there != capacity.custom.end() ? there->second : 0,
          there != capacity.custom.end()
              ? less + "raise it in --custom-resources"
              : give + ", or " + detail::suggest_names(name, known, "resources"));
  }
}

}  // namespace rung::spec
