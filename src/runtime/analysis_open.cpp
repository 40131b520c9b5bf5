// Reads a stored experiment, without its scheduler, searcher or trainable.

#include "rung/error.hpp"
#include "runtime/findings.hpp"
#include "store/driver_lock.hpp"
#include "store/store_reader.hpp"
#include "text/strings.hpp"

namespace rung {
namespace {

namespace fs = std::filesystem;
using namespace detail;

InputError no_experiment(const fs::path& dir) {
  std::vector<std::string> inside;
  std::error_code cause;
  for (fs::directory_iterator entry(dir, cause), end; !cause && entry != end && inside.size() < 10;
       entry.increment(cause)) {
    if (std::error_code absent; fs::exists(entry->path() / store_file_name, absent)) {
      inside.push_back(entry->path().filename().string());
    }
  }
  std::string message = "there is no experiment in " + dir.string();
  if (cause) {
    message += ": " + cause.message();
  }
  for (const std::string& name : inside) {
    message += (&name == inside.data() ? "; it holds the experiments " : ", ") + in_quotes(name);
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
    findings.last_seqs.emplace_back();
  }
  if (event.trial != no_trial) {
    const auto position = static_cast<std::size_t>(event.trial);
    fold(findings.trials[position], event, identity);
    findings.last_seqs[position] = event.seq;
  }
}

}  // namespace

Analysis Analysis::open(const fs::path& dir) {
  const fs::path root = settled_path(dir);
  if (std::error_code absent; !fs::exists(root / store_file_name, absent)) {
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
  Findings findings{.name = definition->name,
                    .objective = definition->objective,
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
