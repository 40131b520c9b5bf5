// A worker is the test program started again, which this file takes over before its `main`.

#include "process/worker_rig.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <thread>

#include "runtime/rig.hpp"

namespace rung::rig {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "unset";
}

void suffer(const std::string& fault) {
  std::cerr << "about to " << fault << '\n';
  if (fault == "throw") {
    throw std::logic_error("as asked");
  }
  if (fault == "exit") {
    ::_exit(0);
  }
  if (fault == "scribble") {
    const std::string noise(64, '\xff');
    EXPECT_GT(::write(3, noise.data(), noise.size()), 0);
  }
  for (const auto& [name, signal] : {std::pair("segfault", SIGSEGV), std::pair("abort", SIGABRT),
                                     std::pair("be killed", SIGKILL)}) {
    if (fault == name) {
      // A sanitizer's handler would turn it into an exit status.
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    }
  }
  for (;;) {
    ::pause();
  }
}

/// The first attempt at trial 0 meets the config's `fault` in its third step.
Result faulty_step(Trial& trial, int count) {
  if (trial.id() == 0 && trial.attempt() == 1 && count == 3) {
    suffer(trial.config().get<std::string>("fault"));
  }
  return {};
}

void faulty_save(const Config& config, Trial& trial) {
  const Saver save = [&](const std::filesystem::path& dir) {
    saver_of(1)(dir);
    if (config.get<std::string>("fault") == "fill the disk") {
      std::ofstream("/dev/full") << "more" << std::flush;
    } else {
      suffer(config.get<std::string>("fault"));
    }
  };
  trial.report({{"should_checkpoint", true}}, save);
}

void faulty_end(const Config& config, Trial& trial) {
  while (trial.report({})) {
  }
  suffer(config.get<std::string>("fault"));
}

/// As if the whole job were signalled, with the driver's turn still to come.
Result signalled_step(Trial& /*trial*/, int count) {
  if (count == 2) {
    std::raise(SIGTERM);
  }
  return {};
}

Result hung_up_step(Trial& /*trial*/, int /*count*/) {
  std::raise(SIGHUP);
  return {};
}

/// Its steps and its saves take as many seconds as the config says.
void slow(const Config& config, Trial& trial) {
  const auto take = [&](const char* key) {
    std::this_thread::sleep_for(std::chrono::duration<double>(config.get_or(key, 0.0)));
  };
  const Saver save = [&](const std::filesystem::path& dir) {
    take("save");
    saver_of(1)(dir);
  };
  do {
    take("step");
  } while (trial.report({}, save));
}

Result wander(Trial& /*trial*/) {
  const std::filesystem::path began_in = std::filesystem::current_path();
  std::filesystem::current_path("/");
  return {{"began_in", began_in.string()}};
}

Result describe_trial(Trial& trial) {
  const Resources& resources = trial.resources();
  return {{"id", trial.id()},
          {"name", trial.name()},
          {"x", trial.config().at("x")},
          {"metric", trial.objective().metric},
          {"is_min", trial.objective().mode == Mode::Min},
          {"seed", trial.seed()},
          {"dir", trial.dir().filename().string()},
          {"amounts", Value::list({resources.cpu, resources.gpu, resources.custom.at("disk")})},
          {"nan", std::numeric_limits<double>::quiet_NaN()},
          {"large", std::string(300'000, '\xfe')}};
}

Result describe_worker(Trial& trial) {
  return {{"gpus", trial.gpus()},
          {"devices", variable("CUDA_VISIBLE_DEVICES")},
          {"threads", variable("OMP_NUM_THREADS")},
          {"node", variable("RUNG_NODE")},
          {"marker", variable("RUNG_WORKER")},
          {"own_pid", ::getpid()}};
}

double chatter(Trial& trial) {
  std::cout << "out of " << trial.id();
  std::cerr << std::string(200'000, '.') << "err of " << trial.id();
  return 0;
}

double hog(Trial& /*trial*/) { return std::vector<char>(std::size_t{1} << 30U, 1).back(); }

/// Starts a daemon that has left the process group.
void spawn(Trial& trial) {
  const std::string file = (trial.dir() / "daemon").string();
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  EXPECT_EQ(std::system(("setsid sh -c 'sleep 600 & echo $!' >" + file).c_str()), 0);
  std::int64_t daemon = 0;
  std::ifstream(file) >> daemon;
  trial.report({{"daemon", daemon}});
  suffer(trial.config().get<std::string>("fault"));
}

void wait_to_be_stopped(Trial& trial) {
  trial.report({{"loss", 1}});
  await_stop(trial);
  trial.report({{"loss", 2}});
}

void grumble(Trial& trial) {
  trial.warn("all say this");
  trial.report({{"loss", 1}});
  trial.warn("all say this");
  trial.warn("last words of " + std::to_string(trial.id()));
}

Registry make_registry() {
  Registry registry;
  registry.add_trainable("stepper", stepper());
  registry.add_trainable(
      "forgetful", AnyTrainable::from_factory("", [] { return std::make_unique<Forgetful>(); }));
  registry.add_trainable("faulty", stepper(faulty_step));
  registry.add_trainable("faulty_save", faulty_save);
  registry.add_trainable("faulty_end", faulty_end);
  registry.add_trainable("signalled", stepper(signalled_step));
  registry.add_trainable("hung_up", stepper(hung_up_step));
  registry.add_trainable("slow", slow);
  registry.add_trainable("dies_saving", [](Trial& trial) {
    trial.report({{"value", 1}, {"done", true}}, [](const std::filesystem::path&) { _exit(3); });
  });
  registry.add_trainable("wander", wander);
  registry.add_trainable("describe_trial", describe_trial);
  registry.add_trainable("describe_worker", describe_worker);
  registry.add_trainable("chatter", chatter);
  registry.add_trainable("hog", hog);
  registry.add_trainable("spawn", spawn);
  registry.add_trainable("patient", wait_to_be_stopped);
  registry.add_trainable("sum_up", [](Trial& trial) {
    while (trial.report({{"value", 1}, {"size", 7}})) {
    }
    return 0.5;
  });
  registry.add_trainable("grumble", grumble);
  return registry;
}

/// A driver does not call `worker_main` here, so that a wrong answer fails the test below.
bool serve_if_worker() {
  if (variable("RUNG_WORKER") == "unset") {
    return false;
  }
  const std::string fault = variable(worker_fault_variable);
  if (fault == "no worker_main") {
    try {
      run(in_worker("stepper"));
    } catch (const InputError& error) {
      std::cerr << error.what();
    }
    ::_exit(2);
  }
  if (const auto status = worker_main(fault == "no names" ? Registry() : worker_registry())) {
    std::exit(*status);  // NOLINT(concurrency-mt-unsafe)
  }
  return false;
}

[[maybe_unused]] const bool is_worker = serve_if_worker();

TEST(WorkerMain, ReturnsNothingInADriver) { EXPECT_EQ(worker_main({}), std::nullopt); }

}  // namespace

const Registry& worker_registry() {
  static const Registry registry = make_registry();
  return registry;
}

Experiment in_worker(const std::string& trainable) {
  return {.trainable = worker_registry().trainable(trainable),
          .execution = {.executor = Executor::Processes, .pool = ResourcePool({.cpu = 1})}};
}

}  // namespace rung::rig
