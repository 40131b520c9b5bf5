#include "rung/program.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "core/base/trainable_access.hpp"
#include "core/text/strings.hpp"
#include "executors/programs/arguments.hpp"
#include "executors/programs/program_attempt.hpp"
#include "os/process/executable.hpp"
#include "rung/error.hpp"

namespace rung {
namespace {

void check_command(const std::vector<std::string>& command) {
  if (command.empty() || command.front().empty()) {
    throw InputError("the command is empty; give a program and its arguments");
  }
  for (const std::string& argument : command) {
    if (argument.find('\0') != std::string::npos) {
      throw InputError(fmt::format("the command has {}, but no argument can hold a NUL character",
                                   detail::brief(argument)));
    }
  }
  if (!detail::may_have_placeholder(command.front())) {
    detail::find_executable(command.front());
  }
}

}  // namespace

AnyTrainable program(ProgramOptions options) {
  check_command(options.command);
  std::string name = detail::may_have_placeholder(options.command.front())
                         ? "program"
                         : std::filesystem::path(options.command.front()).filename();
  const Value recipe{{"command", options.command}, {"patterns", options.metric_patterns}};
  detail::Program checked{
      .command = std::move(options.command),
      .patterns = {options.metric_patterns.begin(), options.metric_patterns.end()}};
  // Executors start a program from its recipe. This serves another trainable that calls it.
  AnyTrainable any = [checked = std::move(checked)](Trial& trial) {
    detail::run_program(checked, trial,
                        {.restore_dir = trial.restore_dir(), .stop = trial.stop_token()});
  };
  detail::TrainableAccess::abilities(any) = {.exports_model = false, .is_program = true};
  any = any.named(std::move(name));
  detail::TrainableAccess::recipe(any) = recipe;
  return any;
}

}  // namespace rung
