#include "rl/environments/hosting.hpp"

#include <fmt/core.h>

#include "os/machine/machine.hpp"
#include "rl/base/catalog_entries.hpp"
#include "rl/environments/boards.hpp"
#include "rl/environments/built_in.hpp"
#include "rl/environments/group.hpp"
#include "rl/networks/torch_backend.hpp"
#include "rl/simulators/remote_environment.hpp"
#include "rung/detail/suggest_names.hpp"

namespace rung::rl::detail {
namespace {

std::unique_ptr<VectorEnvironment> checked(std::unique_ptr<VectorEnvironment> made,
                                           const std::string& env) {
  const std::string subject = fmt::format("the environment '{}'", env);
  if (!made) {
    throw InputError(fmt::format("the maker of {} returned null", subject));
  }
  check_spec(made->spec(), subject);
  return made;
}

std::unique_ptr<VectorEnvironment> make_here(const Catalog& catalog, const Task& task,
                                             std::size_t copies) {
  const auto& own = entries_of(catalog).environments;
  return checked(own.contains(task.env)
                     ? own.at(task.env)(task.env_config, copies)
                     : make_group(built_in_environments().at(task.env), task.env_config, copies),
                 task.env);
}

std::vector<std::string> environment_names(const Catalog& catalog) {
  return names_in(entries_of(catalog).environments, names_in(built_in_environments()));
}

}  // namespace

bool is_python(const Catalog& catalog, const std::string& env) {
  return !entries_of(catalog).environments.contains(env) && !built_in_environments().contains(env);
}

bool runs_in_processes(const Catalog& catalog, const Task& task) {
  return task.processes > 0 || is_python(catalog, task.env);
}

std::unique_ptr<VectorEnvironment> host_environment(const Catalog& catalog, const Task& task,
                                                    const HostOptions& host_options) {
  if (host_options.copies == 0) {
    throw InputError(fmt::format("the environment '{}' needs at least one copy", task.env));
  }
  if (!runs_in_processes(catalog, task)) {
    return make_here(catalog, task, host_options.copies);
  }
  RemoteOptions options{.env = task.env,
                        .env_config = task.env_config,
                        .copies = host_options.copies,
                        .processes = task.processes > 0 ? task.processes : host_options.cpus,
                        .timeout_seconds = task.timeout_seconds,
                        .log = host_options.log,
                        .renders = host_options.renders,
                        .layout = host_options.layout};
  if (!is_python(catalog, task.env)) {
    // A trial's config records reads under a lock, which a fork must not take. So it gets a plain
    // copy.
    Task unwatched = task;
    unwatched.env_config = Config(task.env_config.to_value());
    options.make = [catalog, unwatched](std::size_t copies) {
      return make_here(catalog, unwatched, copies);
    };
    return make_remote_environment(std::move(options));
  }
  try {
    std::unique_ptr<VectorEnvironment> made = make_remote_environment(std::move(options));
    check_spec(with_board_flattened(made->spec()), fmt::format("the environment '{}'", task.env));
    return made;
  } catch (const EnvironmentNotFound& error) {
    if (task.env.find_first_of(":.") != std::string::npos) {
      throw;
    }
    throw InputError(ErrorDetails{
        .key = "env",
        .value = task.env,
        .message = fmt::format(
            "{}\nNor is it built in, or registered by a catalog or a plug-in; {}", error.what(),
            rung::detail::suggest_names(task.env, environment_names(catalog), "environments"))});
  }
}

bool has_tensor_form(const Catalog& catalog, const std::string& env) {
  const CatalogEntries& own = entries_of(catalog);
  return own.environments.contains(env)
             ? own.tensor_environments.contains(env)
             : built_in_environments().contains(env) && env != "Catch-v0";
}

std::shared_ptr<TensorEnvironment> tensor_form_of(const Catalog& catalog, const Task& task,
                                                  const EnvironmentSpec& spec) {
  const auto& own = entries_of(catalog).tensor_environments;
  return own.contains(task.env)
             ? own.at(task.env)(task.env_config)
             : torch_backend().make_control_task(task.env, task.env_config, spec);
}

std::size_t available_cpus() {
  return static_cast<std::size_t>(rung::detail::this_machine().cpus_in_affinity_mask);
}

}  // namespace rung::rl::detail

namespace rung::rl {

Catalog& Catalog::add_environment(const std::string& name, EnvironmentMaker make) {
  VectorEnvironmentMaker make_group;
  if (make) {
    make_group = [make = std::move(make)](const Config& config, std::size_t copies) {
      return detail::make_group(make, config, copies);
    };
  }
  return add_vector_environment(name, std::move(make_group));
}

Catalog& Catalog::add_tensor_environment(const std::string& name, TensorEnvironmentMaker make) {
  EnvironmentMaker make_single;
  if (make) {
    make_single = [make](const Config& config) {
      const std::shared_ptr<TensorEnvironment> made = make(config);
      return made ? detail::torch_backend().make_single_copy(made) : nullptr;
    };
  }
  return detail::add_tensor_form(add_environment(name, std::move(make_single)), name,
                                 std::move(make));
}

std::unique_ptr<VectorEnvironment> Catalog::make_environment(std::string_view name,
                                                             std::size_t copies,
                                                             const Config& env_config) const {
  return detail::host_environment(*this, {.env = std::string(name), .env_config = env_config},
                                  {.copies = copies, .cpus = detail::available_cpus()});
}

}  // namespace rung::rl
