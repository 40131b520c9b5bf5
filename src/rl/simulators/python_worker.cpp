#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "os/process/executable.hpp"
#include "rl/simulators/workers.hpp"
#include "rung/detail/environment_variable.hpp"

namespace rung::rl::detail {
namespace {

using rung::detail::environment_variable;

/// Reads the worker's modules from the first packet.
constexpr const char* bootstrap_script = R"(# rung's simulator
import faulthandler, json, linecache, os, signal, socket, struct, sys, types
faulthandler.enable()
faulthandler.register(signal.SIGUSR1, chain=True)
for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
    os.environ.setdefault(name, "1")
channel = socket.socket(fileno=3)
def read_packet():
    return channel.recv(struct.unpack("<II", channel.recv(8, socket.MSG_WAITALL))[0], socket.MSG_WAITALL)
try:
    for name, source in json.loads(read_packet()):
        linecache.cache[name + ".py"] = len(source), None, source.splitlines(True), name
        sys.modules[name] = types.ModuleType(name)
        exec(compile(source, name + ".py", "exec"), vars(sys.modules[name]))
except (ImportError, SyntaxError, TypeError) as error:
    read_packet()
    advice = "%s needs to be Python 3.10 or later with NumPy (%s); run: %s -m pip install gymnasium"
    text = json.dumps({"unfit": advice % (sys.executable, error, sys.executable)}).encode()
    channel.sendall(struct.pack("<II", len(text), 0) + text)
else:
    sys.modules["rung_worker"].serve(channel)
)";

Value python_modules() {
  const std::vector<std::array<const char*, 2>> modules{
#include "python_modules.inc"
  };
  Value::List pairs;
  for (const auto& [name, source] : modules) {
    pairs.push_back(Value::list({name, source}));
  }
  return Value::list(std::move(pairs));
}

std::string find_python(const std::string& name, const std::string& env) {
  try {
    return rung::detail::find_executable(name);
  } catch (const InputError& error) {
    throw MissingPackage(fmt::format(
        "the environment '{}' needs Python, but {}; install it, or name another in RUNG_PYTHON",
        env, error.what()));
  }
}

}  // namespace

std::vector<std::string> pythons_to_try() {
  if (const std::string chosen = environment_variable("RUNG_PYTHON"); !chosen.empty()) {
    return {chosen};
  }
  const std::string cache = environment_variable("XDG_CACHE_HOME");
  const std::string home = cache.empty() ? environment_variable("HOME") + "/.cache" : cache;
  std::vector<std::string> pythons{"python3"};
  for (const char* group : {"simulators", "procgen"}) {
    std::string own = fmt::format("{}/rung/{}/bin/python", home, group);
    if (std::error_code absent; std::filesystem::exists(own, absent)) {
      pythons.push_back(std::move(own));
    }
  }
  return pythons;
}

std::unique_ptr<Simulator> start_python_worker(Simulator::Options options,
                                               const std::string& python) {
  const std::string file = find_python(python, options.env);
  auto simulator = std::make_unique<Simulator>(
      std::move(options),
      rung::detail::ChildOptions{.file = file, .arguments = {file, "-u", "-c", bootstrap_script}});
  simulator->ask(python_modules());
  return simulator;
}

}  // namespace rung::rl::detail
