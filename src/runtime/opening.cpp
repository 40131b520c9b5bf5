#include "runtime/opening.hpp"

#include <string_view>
#include <utility>

#include "rung/error.hpp"
#include "runtime/origin.hpp"
#include "store/checkpoint_files.hpp"
#include "store/store_reader.hpp"

namespace rung::detail {
namespace {

std::string id_prefix_for(const std::string& name, std::uint64_t seed) {
  constexpr std::string_view hex = "0123456789abcdef";
  Random random(derive_seed(seed, name));
  std::string prefix;
  while (prefix.size() < 5) {
    prefix += hex[random.below(hex.size())];
  }
  return prefix;
}

}  // namespace

Opening open_experiment(Experiment experiment, bool is_hosted) {
  Plan plan{.experiment = std::move(experiment), .is_hosted = is_hosted};
  Experiment& given = plan.experiment;
  plan.abilities = is_hosted ? Abilities{.is_function = false} : abilities_of(given.trainable);
  check_plan(plan);
  if (std::filesystem::path& restore = given.checkpoints.restore; !restore.empty()) {
    restore = settled_path(restore);
    plan.restore_totals = read_checkpoint_totals(restore);
  }

  Opening opening;
  opening.folders = std::make_shared<Folders>(
      plan.is_stored() ? settled_path(given.storage.local_dir / given.name) : "");
  const std::uint64_t seed = given.seed.value_or(0);
  plan.identity = {.seed = seed,
                   .id_prefix = id_prefix_for(given.name, seed),
                   .created_unix_seconds = unix_seconds_now(),
                   .root = [folders = opening.folders] { return folders->root(); }};
  // The methods may refuse the experiment too, so they are set up before the disk is touched.
  opening.engine = std::make_unique<Engine>(plan);
  if (!plan.is_stored()) {
    return opening;
  }

  const std::filesystem::path& dir = opening.folders->dir();
  opening.store = std::make_unique<StoreWriter>(dir);
  const std::optional<Definition>& stored = opening.store->stored();
  if (!stored) {
    return opening;
  }
  if (!given.storage.resume) {
    throw InputError("there is already an experiment in " + dir.string() +
                     "; set storage.resume to carry it on, or choose another name");
  }
  plan.identity.seed = given.seed.value_or(stored->seed);
  plan.identity.id_prefix = stored->id_prefix;
  plan.identity.created_unix_seconds = stored->created_unix_seconds;
  opening.engine = std::make_unique<Engine>(std::move(plan));
  Engine& engine = *opening.engine;
  stored->check_resumable_as(Definition::of(engine), dir);
  engine.load_states(read_method_states(opening.store->connection()));
  scan_events(opening.store->connection(), [&](const Event& event) { engine.replay(event); });
  return opening;
}

void take_charge(const Opening& opening) {
  if (!opening.store) {
    return;
  }
  const Engine& engine = *opening.engine;
  // First, since it may be what makes room on a full disk.
  for (const TrialInfo& trial : engine.ledger().trials()) {
    const bool has_pruned =
        engine.ledger().course(trial.id).next_checkpoint > std::ssize(trial.checkpoints);
    if (!trial.is_finished() || has_pruned) {
      sweep_checkpoints(opening.folders->dir() / trial.dir_name, trial,
                        engine.plan.experiment.checkpoints.restore);
    }
  }
  opening.store->begin(Definition::of(engine));
}

}  // namespace rung::detail
