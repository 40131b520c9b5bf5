// From a config to a learner and its samplers.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "rl/environments/boards.hpp"
#include "rl/policy/evaluation.hpp"
#include "rl/settings/model_config.hpp"
#include "rl/settings/presets.hpp"
#include "rl/training/algorithm.hpp"

namespace rung::rl::detail {
namespace {

constexpr std::size_t most_batch_numbers = std::size_t{1} << 32U;

void note_keys_of_other_model(Keys& keys, const Settings& settings) {
  if (settings.make_model) {
    keys.ignore_known({"model/fcnet_hiddens", "model/fcnet_activation", "model/free_log_std",
                       "model/conv_filters", "model/conv_activation", "model/post_fcnet_hiddens",
                       "model/post_fcnet_activation", "model/vf_share_layers", "vf_share_layers",
                       "hiddens", "policy_layers", "value_layers", "init_mean_factor",
                       "init_output_factor", "init_std", "init_logstd"},
                      "has no effect on a custom model");
  } else if (!keys.find({"model/custom_model"}) &&
             keys.map({"model/custom_model_config", "model/custom_options"}) != Config()) {
    keys.add_notice("the options of a custom model have no effect without 'model/custom_model'");
  }
}

int stage_after(const std::string& previous_stage) {
  const Snapshot policy = Snapshot::read(find_previous_stage(previous_stage) / policy_file_name);
  return read_plan(policy).network.stage + 1;
}

}  // namespace

std::vector<std::string> Algorithm::configure(const Config& config) {
  Keys keys(name_, with_one_model_map(config));
  apply_preset(keys, catalog_);
  read(keys, settings_);
  weight_summaries_.read(keys);
  note_keys_of_other_model(keys, settings_);
  check_placement(settings_.placement, settings_.network.is_dense());
  return keys.finish();
}

std::size_t Algorithm::useful_threads() const {
  return runs_in_processes(catalog_, settings_.task) ? settings_.copies() : 1;
}

Network Algorithm::check_against(const EnvironmentSpec& spaces) const {
  if (settings_.network.head == Head::QValues && !spaces.actions.is_discrete()) {
    throw InputError(ErrorDetails{
        .key = "env",
        .message = fmt::format(
            "{} needs discrete actions, but those of the config's "
            "'env', {}, {}; use PPO",
            name_, settings_.task.env,
            spaces.actions.choice_counts.empty() ? "are continuous" : "have several parts")});
  }
  Network network = fitted(settings_, spaces);
  check_fit(spaces, network);
  check_placement(settings_.placement, network.is_dense());
  return network;
}

void Algorithm::check_batch_size(std::size_t rows, std::string_view key) const {
  if (rows > most_batch_numbers / (network().inputs + network().outputs)) {
    throw InputError(ErrorDetails{
        .key = std::string(key),
        .message = fmt::format(
            "the config's '{}' makes {} steps, which is more than 2^32 numbers; make it smaller",
            key, rows)});
  }
}

std::size_t Algorithm::cpus() const {
  return static_cast<std::size_t>(std::clamp(trial().resources().cpu, 1.0, 1024.0));
}

std::unique_ptr<VectorEnvironment> Algorithm::make_environment(const Task& task,
                                                               HostOptions host_options) const {
  if (runs_in_processes(catalog_, task)) {
    host_options.log = trial().dir() / "simulator.log";
  }
  return host_environment(catalog_, task, host_options);
}

std::vector<std::unique_ptr<VectorEnvironment>> Algorithm::make_workers_environments() const {
  const std::size_t count = has_sampler_per_worker() ? settings_.workers : 1;
  const std::size_t copies = settings_.copies() / count;
  WorkerLayout layout{
      .workers = settings_.remote_workers * (communicator_ != nullptr ? communicator_->size() : 1),
      .copies_per_worker = settings_.envs_per_worker,
      .first_copy = settings_.copies() * (communicator_ != nullptr ? communicator_->rank() : 0)};
  std::vector<std::unique_ptr<VectorEnvironment>> environments(count);
  for (auto& environment : environments) {
    environment = make_environment(
        settings_.task,
        {.copies = copies, .cpus = std::max<std::size_t>(cpus() / count, 1), .layout = layout});
    layout.first_copy += copies;
  }
  return environments;
}

/// A board or an inset must stay what it was to the weights to load: a picture, or numbers.
void Algorithm::keep_earlier_view_of(const Box& observations) {
  const std::optional<std::filesystem::path>& restored = trial().restore_dir();
  const PolicyPlan before = read_plan(Snapshot::read(
      (restored ? *restored : find_previous_stage(settings_.previous_stage)) / policy_file_name));
  settings_.vision.was_trained_flat = before.network.numbers() == observations.size();
  if (before.network.sees_pictures()) {
    settings_.vision.earlier_brightest = restored || before.task.env == settings_.task.env
                                             ? before.network.frames.brightest
                                             : brightest_in(observations);
  }
}

/// The first release gave these two keys no effect, and its checkpoints go on as they were trained.
void Algorithm::drop_keys_that_the_checkpoint_lacks(const std::filesystem::path& dir) {
  if (is_fused_ || (!settings_.plays_plain_atari && settings_.post_dense_layers == 0)) {
    return;
  }
  const PolicyPlan before = read_plan(Snapshot::read(dir / policy_file_name));
  if (!before.task.env_config.contains("fire_on_reset")) {
    settings_.plays_plain_atari = false;
  }
  std::vector<std::size_t>& trunk = settings_.network.shared;
  const bool is_split = settings_.splits_trunk && before.network.shared.empty();
  const std::vector<std::size_t>& saved = is_split ? before.network.policy : before.network.shared;
  if (saved.size() + settings_.post_dense_layers == trunk.size()) {
    trunk.resize(saved.size());
  }
}

void Algorithm::setup(const Config& config) {
  const auto warn_of = [this](const std::vector<std::string>& notices) {
    std::ranges::for_each(notices, [this](const std::string& notice) { trial().warn(notice); });
  };
  warn_of(configure(config));
  const bool is_restored = trial().restore_dir().has_value();
  const bool follows_stage = !settings_.previous_stage.empty() && !is_restored;
  if (settings_.rendering.mode == RenderSettings::Mode::Render && !is_restored && !follows_stage) {
    throw InputError(ErrorDetails{
        .key = "mode",
        .message = "the config's 'mode' is render, which needs a checkpoint; set restore to one"});
  }
  if (int& stage = settings_.network.stage; stage == 0) {
    stage = follows_stage ? stage_after(settings_.previous_stage)
                          : stage_after(trial().restore_dir().value_or("")) - 1;
  }
  if (const auto& dir = trial().restore_dir()) {
    drop_keys_that_the_checkpoint_lacks(*dir);
  }
  std::vector<std::unique_ptr<VectorEnvironment>> environments = make_workers_environments();
  // Of Python's environments, only Atari games clip their rewards.
  if (settings_.plays_plain_atari && is_python(catalog_, settings_.task.env) &&
      environments.front()->spec().clip_rewards) {
    leave_atari_plain(settings_);
    environments.clear();
    environments = make_workers_environments();
  }
  const std::size_t count = environments.size();
  const std::size_t copies = settings_.copies() / count;
  const EnvironmentSpec spaces = environments.front()->spec();
  if ((is_board(spaces.observations) || !spaces.observations.insets.empty()) &&
      (is_restored || follows_stage)) {
    keep_earlier_view_of(spaces.observations);
  }
  plan_ = {.algorithm = name_,
           .task = settings_.task,
           .network = check_against(spaces),
           .actions = action_affine(spaces.actions, settings_.filters)};
  plan_.spaces = as_seen_by(network(), spaces);
  warn_of(spaces.notices);
  warn_of(notices_of_fit(settings_, spaces, network()));
  check_batch_size(copies * settings_.fragment, "rollout_fragment_length");

  seed_ = settings_.seed.value_or(trial().seed());
  // A checkpoint holds only rank 0's generators. The other ranks derive new seeds from its name.
  const std::uint64_t own_seed =
      is_root() ? seed_
                : derive_seed(
                      derive_seed(seed_,
                                  "rank " + trial().restore_dir().value_or("").filename().string()),
                      communicator_->rank());
  random_ = Random(derive_seed(own_seed, "training"));
  make_network();
  make_experience();
  stages_.begin(plan_, Value::list({}), {});
  if (follows_stage) {
    begin_stage();
  }
  for (std::size_t i = 0; i < count; ++i) {
    samplers_.push_back(make_sampler(plan_, std::move(environments[i]),
                                     {.copies = copies,
                                      .first_copy = i * copies,
                                      .seed = derive_seed(own_seed, i),
                                      .ignores_ends = settings_.ignores_ends},
                                     *experience_));
  }
  if (settings_.rendering.mode == RenderSettings::Mode::TrainAndRender) {
    renderer_.emplace(settings_.rendering.seconds);
  }
  prepare();
}

void Algorithm::make_network() {
  placement_ = is_fused_ ? Placement() : place(settings_.placement, network().is_dense(), trial());
  backend_ = placement_.describe();
  if (has_sampler_per_worker()) {
    // The workers run in parallel, so they share the trial's CPUs.
    placement_.threads = std::max(placement_.threads / static_cast<int>(settings_.workers), 1);
  }
  learner_spec_ = {.network = network(),
                   .optimizer = settings_.optimizer,
                   .make_model = settings_.make_model,
                   .seed = derive_seed(seed_, "weights")};
  learner_ = make_learner(learner_spec_, placement_);
  if (!settings_.make_model) {
    learner_->set_weights(
        initial_weights(network(), settings_.initialisation, Random(learner_spec_.seed)));
  }
}

void Algorithm::make_experience() {
  if (settings_.make_callbacks) {
    callbacks_ = settings_.make_callbacks(settings_.callbacks_config);
  }
  if (const std::string& output = settings_.output; !output.empty()) {
    const std::string name = fmt::format("output-{}-{}", trial().name(), trial().attempt());
    recorder_ = std::make_unique<Recorder>(
        output == "logdir" ? trial().dir() / "output" : std::filesystem::path(output), name,
        network(), plan_.spaces.observations.is_image(), seed_);
  }
  FilterSettings filters = settings_.filters;
  filters.keeps_only_sign = filters.keeps_only_sign.value_or(plan_.spaces.clip_rewards);
  // NOLINTNEXTLINE(modernize-make-unique): it cannot take designated initialisers.
  experience_.reset(new Experience{.observations = {numbers_in(plan_.spaces.observations), filters},
                                   .rewards = {filters, settings_.gamma},
                                   .episodes = EpisodeLog(settings_.episodes_in_mean),
                                   .callbacks = callbacks_.get(),
                                   .recorder = recorder_.get()});
}

std::unique_ptr<Learner> Algorithm::clone_learner(const Placement& placement) const {
  std::unique_ptr<Learner> clone = make_learner(learner_spec_, placement);
  clone->set_weights(learner_->weights());
  return clone;
}

}  // namespace rung::rl::detail
