// Reads a stored experiment, without its scheduler, searcher or trainable.

#include <algorithm>

#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"
#include "runtime/findings.hpp"
#include "store/driver_lock.hpp"
#include "store/store_reader.hpp"
#include "text/strings.hpp"

namespace rung {
namespace {

namespace fs = std::filesystem;
using namespace detail;

bool has_store(const fs::path& dir) {
  std::error_code absent;
  return fs::exists(dir / store_file_name, absent);
}

std::vector<std::string> experiments_in(const fs::path& dir, std::error_code& cause) {
  std::vector<std::string> names;
  for (fs::directory_iterator entry(dir, cause), end; !cause && entry != end;
       entry.increment(cause)) {
    if (has_store(entry->path())) {
      names.push_back(entry->path().filename().string());
    }
  }
  std::ranges::sort(names);
  return names;
}

/// Looks inside, above and beside `dir` for what was meant.
InputError no_experiment(const fs::path& dir) {
  constexpr std::size_t most_listed = 20;
  std::error_code cause;
  const std::vector<std::string> inside = experiments_in(dir, cause);
  std::string message = "there is no experiment in " + dir.string();
  if (!inside.empty()) {
    for (std::size_t i = 0; i < std::min(inside.size(), most_listed); ++i) {
      message += (i == 0 ? "; it holds the experiments " : ", ") + in_quotes(inside[i]);
    }
    return InputError(message + (inside.size() > most_listed ? " and more" : ""));
  }
  message += cause ? ": " + cause.message() : "";
  for (fs::path above = dir; above.has_relative_path();) {
    above = above.parent_path();
    if (has_store(above)) {
      return InputError(message + "; it is inside the experiment " + above.string());
    }
  }
  const std::vector<std::string> beside = experiments_in(dir.parent_path(), cause);
  if (!beside.empty() && !has_store(dir)) {
    message += "; " + detail::suggest_names(dir.filename().string(), beside, "experiments there");
  }
  return InputError(message);
}

void add(Findings& findings, const Event& event, const Identity& identity) {
  if (const auto* opened = event.as<event::Opened>()) {
    findings.origins.push_back(opened->origin);
    findings.end_reason.reset();
  } else if (const auto* closed = event.as<event::Closed>()) {
    findings.end_reason = closed->reason;
  } else if (const auto* warned = event.as<event::Warned>()) {
    findings.warnings.push_back(warned->text);
  } else if (event.as<event::Created>() != nullptr) {
    findings.trials.emplace_back();
    findings.curves.emplace_back();
    findings.last_seqs.emplace_back();
  }
  if (event.trial != no_trial) {
    const auto position = static_cast<std::size_t>(event.trial);
    fold(findings.trials[position], event, identity, goal_of(findings));
    if (const auto* reported = event.as<event::Reported>()) {
      findings.curves[position].add(reported->result, findings.objective, findings.axis);
    }
    findings.last_seqs[position] = event.seq;
  }
}

}  // namespace

Analysis Analysis::open(const fs::path& dir) {
  const fs::path root = settled_path(dir);
  if (!has_store(root)) {
    throw no_experiment(root);
  }
  const bool had_driver = DriverLock::is_held(root);
  const Connection store = open_for_reading(root);
  const std::optional<Definition> definition = read_definition(store);
  if (!definition) {
    throw no_experiment(root);
  }
  const Identity identity{.seed = definition->seed,
                          .id_prefix = definition->id_prefix,
                          .created_unix_seconds = definition->created_unix_seconds,
                          .root = [&]() -> const fs::path& { return root; }};
  const Value* settings = definition->fixed.find("scheduler/settings");
  Findings findings{.name = definition->name,
                    .objective = definition->objective,
                    .other_objectives = definition->other_objectives,
                    .constraints = definition->constraints,
                    .axis = TimeAxis::of(settings != nullptr ? *settings : Value()),
                    .folders = std::make_shared<Folders>(root),
                    .archive = std::make_shared<StoredArchive>(root)};
  scan_events(store, [&](const Event& event) { add(findings, event, identity); });
  for (TrialInfo& trial : findings.trials) {
    if (trial.status == TrialStatus::Running && !had_driver) {
      trial.status = TrialStatus::Pending;
    }
  }
  return AnalysisAccess::make(std::move(findings));
}

}  // namespace rung
