#include <gmock/gmock.h>

#include <cmath>
#include <set>
#include <thread>

#include "runtime/rig.hpp"
#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::rig {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using test::ScratchDir;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::StartsWith;
using enum TrialStatus;

void idle(const Config& /*config*/) {}

std::vector<Config> configs(const Analysis& analysis) {
  std::vector<Config> all;
  for (const TrialInfo& trial : analysis.trials()) {
    all.push_back(trial.config);
  }
  return all;
}

TEST(Run, GivesTheSameConfigsAndSeedsAtAnyWorkerCount) {
  for (const AnySearcher& searcher : {AnySearcher(GridSearch()), AnySearcher(RandomSearch())}) {
    const auto tune = [&](int cpus, std::optional<std::uint64_t> seed) {
      return run({.trainable = idle,
                  .space = {{"x", uniform(0, 1)}, {"g", grid({1, 2, 3})}},
                  .num_samples = 10,
                  .searcher = searcher,
                  .seed = seed,
                  .execution = on_cpus(cpus)});
    };
    const Analysis alone = tune(1, 7);
    const Analysis crowded = tune(8, 7);
    ASSERT_EQ(alone.trials().size(), searcher.make()->walks_grid() ? 30 : 10);
    EXPECT_EQ(configs(alone), configs(crowded));
    EXPECT_EQ(alone.trial(9).seed, crowded.trial(9).seed);
    EXPECT_NE(configs(alone), configs(tune(1, 8)));
    EXPECT_EQ(configs(tune(1, std::nullopt)), configs(tune(1, 0)));
  }
}

TEST(Run, TriesPointsFirstEachUsingUpASample) {
  const Analysis analysis = run({.trainable = idle,
                                 .space = {{"x", uniform(0, 1)}, {"g", grid({1, 2})}},
                                 .num_samples = 3,
                                 .points_to_evaluate = {{{"x", 5}}, {{"g", 9}}}});
  const std::vector<Config> all = configs(analysis);
  ASSERT_EQ(all.size(), 5);
  EXPECT_EQ(all[0], Config({{"x", 5}, {"g", 1}}));
  EXPECT_EQ(all[1], Config({{"x", 5}, {"g", 2}}));
  EXPECT_EQ(all[2].at("g"), 9);
  EXPECT_LT(all[2].get<double>("x"), 1);
  EXPECT_EQ(all[3].at("g"), 1);
  EXPECT_EQ(all[4].at("g"), 2);
}

TEST(Run, RefusesBadSettingsBeforeItTouchesTheDisk) {
  const ScratchDir scratch;
  const auto with = [&](const std::function<void(Experiment&)>& change) {
    Experiment experiment{.trainable = trainable<Forgetful>(),
                          .space = {{"rate", uniform(0, 1)}},
                          .stop = after_steps(1),
                          .storage = {.local_dir = scratch.path()}};
    change(experiment);
    return run(std::move(experiment));
  };
#define EXPECT_BAD(words, ...) EXPECT_REFUSED(words, with([](Experiment& e) { __VA_ARGS__; }))
  EXPECT_BAD("trainable is not set", e.trainable = {});
  EXPECT_BAD("name is \"\"", e.name = "");
  EXPECT_BAD("name is \"..\"", e.name = "..");
  EXPECT_BAD("name is \"a/b\"", e.name = "a/b");
  EXPECT_BAD("1 to 255 bytes", e.name = std::string(256, 'a'));
  EXPECT_BAD("num_samples is 0; it must be at least 1, or rung::unlimited", e.num_samples = 0);
  EXPECT_BAD("num_samples is -2", e.num_samples = -2);
  EXPECT_BAD("did you mean 'rate'", e.points_to_evaluate = {{{"rat", 1}}});
  EXPECT_BAD("needs an objective", e.scheduler = AsyncHyperBand());
  EXPECT_BAD("stop.below['loss'] is NaN", e.stop.below["loss"] = std::nan(""));
  EXPECT_BAD("a key of stop.at_least is \"\"", e.stop.at_least[""] = 1);
  EXPECT_BAD("stop.time_budget_seconds is 0", e.stop.time_budget_seconds = 0);
  EXPECT_BAD("stop.budget_grace_seconds is -1", e.stop.budget_grace_seconds = -1);
  EXPECT_BAD("stop.time_budget_seconds is NaN", e.stop.time_budget_seconds = std::nan(""));
  EXPECT_BAD("stop.plateau.metric", e.stop.plateau = Plateau());
  EXPECT_BAD("stop.plateau.window is 1", e.stop.plateau = Plateau{.metric = "m", .window = 1});
  EXPECT_BAD("tolerance is -1", e.stop.plateau = Plateau{.metric = "m", .tolerance = -1});
  EXPECT_BAD("grace_period is -1", e.stop.plateau = Plateau{.metric = "m", .grace_period = -1});
  EXPECT_BAD("checkpoints.every_iterations is -1", e.checkpoints.every_iterations = -1);
  EXPECT_BAD("checkpoints.every_seconds is -1", e.checkpoints.every_seconds = -1);
  EXPECT_BAD("checkpoints.keep is 0", e.checkpoints.keep = 0);
  EXPECT_BAD("'Forgetful' cannot save; override save()", e.checkpoints.at_end = true);
  EXPECT_BAD("cannot save", e.checkpoints.every_iterations = 1);
  EXPECT_BAD("cannot save", e.checkpoints.exports = {Export::Checkpoint});
  EXPECT_BAD("does not override export_model()", e.checkpoints.exports = {Export::Model});
  EXPECT_BAD("not a directory", e.checkpoints.restore = e.storage.local_dir / "absent");
  EXPECT_BAD("0 when fail_fast is set", e.failures = {.max_failures = 1, .fail_fast = true});
  EXPECT_BAD("failures.trial_timeout_seconds is 0", e.failures.trial_timeout_seconds = 0);
  EXPECT_BAD("execution.max_concurrent is 0", e.execution.max_concurrent = 0);
  EXPECT_BAD("no storage.local_dir", e.storage = {.resume = true});
  EXPECT_BAD("callbacks holds a null", e.callbacks = {nullptr});
  EXPECT_BAD("returned null", e.searcher = AnySearcher::from_factory([] { return nullptr; }));
#undef EXPECT_BAD
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST(Run, StartsNothingAfterAStopRequest) {
  const std::stop_source source;
  source.request_stop();
  const Analysis analysis =
      run({.trainable = idle, .execution = {.stop_token = source.get_token()}});
  EXPECT_EQ(analysis.end_reason(), EndReason::Cancelled);
  EXPECT_THAT(analysis.trials(), IsEmpty());
}

TEST(Run, GoesOnWithoutLimitUntilItIsStopped) {
  const std::stop_source source;
  const auto stop_at_fifty = [&](Trial& trial) {
    if (trial.id() == 49) {
      source.request_stop();
    }
    return 1;
  };
  const Analysis analysis =
      run({.trainable = stop_at_fifty,
           .num_samples = unlimited,
           .execution = {.max_concurrent = 1, .stop_token = source.get_token()}});
  EXPECT_EQ(analysis.end_reason(), EndReason::Cancelled);
  EXPECT_EQ(statuses(analysis), std::vector(50, Terminated));
}

TEST(Run, MayBeCalledFromATrial) {
  const auto outer = [](const Config&) {
    return run({.trainable = curves({{4}})}).trial(0).last_result.get<double>("loss");
  };
  EXPECT_EQ(run({.trainable = outer, .objective = minimize("m")}).best().last_result.at("m"), 4);
}

TEST(TrialNames, FollowRayByDefault) {
  const test::ScratchDir scratch;
  const Analysis analysis =
      run({.trainable = AnyTrainable(idle).named("fit"),
           .space = {{"net/act", grid({"re/lu"})}, {"lr", grid({0.5})}, {"fixed", 1}},
           .storage = {.local_dir = scratch.path()}});
  const TrialInfo& trial = analysis.trial(0);
  EXPECT_THAT(trial.label, MatchesRegex("[0-9a-f]{5}_00000"));
  EXPECT_EQ(trial.name, "fit_" + trial.label);
  EXPECT_THAT(trial.dir_name, StartsWith(trial.name + "_0_lr=0.5000,act=re_lu_20"));
  EXPECT_EQ(stepper().name(), "Stepper");
}

TEST(TrialNames, GiveUsableDirectoriesWhateverTheValues) {
  const test::ScratchDir scratch;
  const std::vector<std::string> values = {"../../up", std::string(5000, 'x'), "é\n:*", ""};
  const Analysis analysis =
      run({.trainable = AnyTrainable([](Trial& trial) { trial.dir(); }).named("../a"),
           .space = {{"env", grid(values)}},
           .storage = {.local_dir = scratch.path()}});
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_TRUE(fs::is_directory(analysis.dir(trial.id))) << trial.dir_name;
    EXPECT_EQ(fs::path(trial.dir_name).filename(), trial.dir_name);
    EXPECT_LE(trial.dir_name.size(), 150);
  }
}

TEST(TrialNames, ComeFromTheCreatorsMadeSafeAndUnique) {
  const auto name = [](const TrialInfo& trial) {
    return "n" + trial.config.get<std::string>("v") + trial.label + std::to_string(trial.seed);
  };
  const auto dir_name = [](const TrialInfo& trial) { return trial.config.get<std::string>("v"); };
  const Analysis analysis =
      run({.trainable = [](Trial& trial) { trial.dir(); },
           .space = {{"v", grid({"same", "same", "SAME", "../up", "..", ""})}},
           .storage = {.trial_name_creator = name, .trial_dirname_creator = dir_name}});
  std::set<fs::path> dirs;
  for (const TrialInfo& trial : analysis.trials()) {
    EXPECT_EQ(trial.name, name(trial));
    dirs.insert(fs::canonical(analysis.dir(trial.id)));
    EXPECT_EQ(fs::canonical(analysis.dir(trial.id)).parent_path(), analysis.dir(0).parent_path());
  }
  EXPECT_EQ(dirs.size(), 6);
  EXPECT_EQ(analysis.trial(0).dir_name, "same");
  EXPECT_EQ(analysis.trial(2).dir_name, "SAME_" + analysis.trial(2).label);
}

TEST(Handle, ShowsProgressAndSnapshotsWhileTrialsRun) {
  Tally reported;
  Tally go_on;
  const auto pausing = [&](Trial& trial) {
    trial.report({{"loss", 10 - trial.id()}});
    if (trial.id() == 1) {
      throw Oops();
    }
    if (trial.id() >= 2) {
      reported.add();
      go_on.await();
    }
  };
  const RunHandle handle = start({.trainable = pausing,
                                  .objective = minimize("loss"),
                                  .num_samples = 6,
                                  .execution = on_cpus(2)});
  reported.await(2);
  const Progress progress = handle.progress();
  EXPECT_EQ(progress.planned, 6);
  EXPECT_EQ(progress.terminated, 1);
  EXPECT_EQ(progress.errors, 1);
  EXPECT_EQ(progress.running.size(), 2);
  EXPECT_EQ(progress.results, 4);
  EXPECT_EQ(progress.best.value().id, 3);
  EXPECT_GT(progress.seconds_left, 0);
  EXPECT_EQ(progress.end_reason, std::nullopt);
  const Analysis snapshot = handle.snapshot();
  EXPECT_FALSE(handle.wait_for(1ms));
  EXPECT_FALSE(handle.wait_for(-1s));

  go_on.add();
  EXPECT_TRUE(handle.wait_for(std::chrono::duration<double>::max()));
  EXPECT_EQ(handle.wait().best().id, 5);
  EXPECT_EQ(handle.wait().trials().size(), 6);
  EXPECT_EQ(handle.snapshot().trials().size(), 6);
  EXPECT_EQ(handle.progress().end_reason, EndReason::Finished);
  EXPECT_THAT(statuses(snapshot), ElementsAre(Terminated, Error, Running, Running));
  EXPECT_THAT(column(snapshot.history(3), "loss"), ElementsAre(7));
  EXPECT_EQ(snapshot.end_reason(), std::nullopt);
}

TEST(Handle, CancelLetsAStepFinishAndSavesIt) {
  const ScratchDir scratch;
  Tally in_step;
  Tally cancelled;
  const auto slow_third = [&](Trial&, int count) {
    if (count == 3) {
      in_step.add();
      cancelled.await();
    }
    return Result();
  };
  RunHandle handle = start({.trainable = stepper(slow_third),
                            .num_samples = 5,
                            .storage = {.local_dir = scratch.path()},
                            .execution = on_cpus(1)});
  in_step.await();
  handle.cancel();
  cancelled.add();
  const Analysis analysis = handle.wait();
  EXPECT_EQ(analysis.end_reason(), EndReason::Cancelled);
  EXPECT_THAT(statuses(analysis), ElementsAre(Pending));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(3));
}

TEST(Handle, CancelDropsAStepThatWasCutShort) {
  Tally started;
  const auto heeding = [&](Trial& trial, int count) {
    if (count == 2) {
      started.add();
      while (!trial.stop_requested()) {
        std::this_thread::yield();
      }
      if (trial.id() == 1) {
        throw Oops();
      }
    }
    return Result();
  };
  RunHandle handle =
      start({.trainable = stepper(heeding), .num_samples = 5, .execution = on_cpus(2)});
  started.await(2);
  handle.cancel();
  const Analysis analysis = handle.wait();
  EXPECT_THAT(statuses(analysis), ElementsAre(Pending, Pending));
  EXPECT_THAT(column(analysis.history(0), "count"), ElementsAre(1));
  EXPECT_EQ(analysis.trial(1).num_failures, 0);
}

TEST(Handle, CancelsAndJoinsWhenItIsDestroyedOrReplaced) {
  Tally started;
  Tally left;
  const Experiment endless{.trainable = [&](Trial& trial) {
    started.add();
    await_stop(trial);
    left.add();
  }};
  {
    RunHandle handle = start(endless);
    started.await(1);
    handle = start(endless);
    EXPECT_EQ(left.count(), 1);
    started.await(2);
    const RunHandle moved = std::move(handle);
    // NOLINTNEXTLINE(bugprone-use-after-move)
    EXPECT_THROW(handle.progress(), rung::Error);
  }
  EXPECT_EQ(left.count(), 2);
}

TEST(Handle, RefusesAtStartAndRethrowsAtEveryWait) {
  EXPECT_REFUSED("trainable is not set", start({}));
  const auto throwing = [](const TrialInfo&, const Result&) -> bool { throw Oops(); };
  const RunHandle handle = start({.trainable = stepper(), .stop = {.when = throwing}});
  EXPECT_THROW(handle.wait(), Oops);
  EXPECT_THROW(handle.wait(), Oops);
  EXPECT_EQ(handle.progress().end_reason, EndReason::Aborted);
  EXPECT_EQ(handle.snapshot().end_reason(), EndReason::Aborted);
}

TEST(Handle, ServesManyThreadsAtOnce) {
  RunHandle handle = start({.trainable = stepper(),
                            .objective = maximize("count"),
                            .num_samples = unlimited,
                            .stop = after_steps(5),
                            .execution = on_cpus(2)});
  const auto watch = [&] {
    while (handle.progress().terminated < 20) {
      const Analysis snapshot = handle.snapshot();
      for (const TrialInfo& trial : snapshot.trials()) {
        ASSERT_EQ(std::ssize(snapshot.history(trial.id)), trial.last_result.step());
      }
    }
    handle.cancel();
    EXPECT_EQ(handle.wait().end_reason(), EndReason::Cancelled);
  };
  const std::jthread first(watch);
  const std::jthread second(watch);
}

TEST(RunAll, RunsExperimentsAtOnceEvenIfOneIsInline) {
  for (const Executor executor : {Executor::Threads, Executor::Inline}) {
    Tally met;
    Experiment first{.name = "first",
                     .trainable = [&](const Config&) { met.meet(2); },
                     .resources = {.cpu = 0.25}};
    Experiment second = first;
    second.name = "second";
    second.execution.executor = executor;
    const std::vector<Analysis> analyses = run_all({first, second});
    ASSERT_EQ(analyses.size(), 2);
    EXPECT_EQ(analyses[0].name(), "first");
    EXPECT_EQ(analyses[1].name(), "second");
  }
  EXPECT_THAT(run_all({}), IsEmpty());
}

TEST(RunAll, ChecksAllBeforeAnyStarts) {
  const ScratchDir scratch;
  Tally started;
  const Experiment good{.trainable = [&](const Config&) { started.add(); },
                        .storage = {.local_dir = scratch.path()}};
  EXPECT_REFUSED("num_samples", run_all({good, {.trainable = idle, .num_samples = 0}}));
  EXPECT_THROW(run_all({good, good}), InputError);
  EXPECT_EQ(started.count(), 0);
  // The refusals left nothing that counts as an experiment.
  EXPECT_THAT(statuses(run(good)), ElementsAre(Terminated));
}

TEST(RunAll, LetsTheOthersFinishBeforeItThrows) {
  Tally thrown;
  Tally finished;
  const auto throwing = [&](const TrialInfo&, const Result&) -> bool {
    thrown.add();
    throw Oops();
  };
  const auto later = [&](const Config&) {
    thrown.await();
    finished.add();
  };
  EXPECT_THROW(run_all({{.trainable = stepper(), .stop = {.when = throwing}},
                        {.trainable = later, .num_samples = 9, .execution = on_cpus(1)}}),
               Oops);
  EXPECT_EQ(finished.count(), 9);
}

}  // namespace
}  // namespace rung::rig
