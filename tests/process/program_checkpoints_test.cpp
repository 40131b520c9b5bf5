#include "executors/programs/handed_directory.hpp"
#include "process/program_rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "storage/checkpoints/checkpoint_files.hpp"
#include "support/refusal.hpp"

namespace rung::rig {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class ProgramCheckpoints : public ProgramTest {
 protected:
  /// The script may also call `save N DIR` and `step N DIR`, and starts with the restored `$n`.
  Experiment saving(const std::string& script) const {
    return shell(R"(
      save() { mkdir -p "$2"; echo "$1" > "$2/count"; }
      step() { save "$1" "$2"; report "$1" "$2"; }
      n=0
      if [ -n "$RUNG_RESTORE" ]; then n=$(cat "$RUNG_RESTORE/count"); fi
    )" + script);
  }

  detail::ProgramPlaces places() const {
    fs::create_directory(scratch_.path() / "trial");
    return {.working_dir = fs::current_path(),
            .trial_dir = scratch_.path() / "trial",
            .restore_dir = std::nullopt};
  }
};

TEST_F(ProgramCheckpoints, EveryDirectoryIsTakenOverWhereverItIs) {
  const test::ScratchDir other_file_system;
  Experiment experiment = saving(R"(
    step 1 relative/
    step 2 "$RUNG_TRIAL_DIR/step 2"
    echo 'RUNG {"n": 3, "checkpoint": null}'
    step 4 {elsewhere}/four)");
  experiment.space = {{"elsewhere", other_file_system.path().string()}};
  const Analysis analysis = run(experiment);
  EXPECT_THAT(saved_counts(analysis), ElementsAre(1, 2, 4));
  EXPECT_THAT(column(analysis.history(0), "checkpoint_dir_name"),
              ElementsAre("checkpoint_000000", "checkpoint_000001", nullptr, "checkpoint_000002"));
  EXPECT_FALSE(analysis.trial(0).last_result.contains("checkpoint"));
  EXPECT_TRUE(fs::is_empty("."));
  EXPECT_TRUE(fs::is_empty(other_file_system.path()));
}

TEST_F(ProgramCheckpoints, TheTimeThatAProgramRunsOnWhileItIsSavedCounts) {
  // A sparse file takes no time to make, and a while to check.
  const Analysis analysis = run(saving(R"(
    for n in 1 2 3; do
      sleep 0.1; save $n step_$n; truncate -s 64M step_$n/weights; report $n step_$n
    done
    sleep 0.1; report 4
    echo 'RUNG {"n": 5, "time_this_iter_s": 60}')"));
  const std::vector<Result> history = analysis.history(0);
  ASSERT_EQ(history.size(), 5);
  EXPECT_GE(history[3].get<double>("time_total_s"), 0.4);
  EXPECT_EQ(history[4].get<double>("time_this_iter_s"), 60);
}

TEST_F(ProgramCheckpoints, ARetryThatNeverOpensItsCheckpointIsCountedFromTheStart) {
  Experiment experiment = shell(R"sh(
    for n in 1 2 3 4; do
      dir=$(mktemp -d -p "$RUNG_TRIAL_DIR"); echo $n > "$dir/count"; report $n "$dir"
      if [ $n = 2 ] && mkdir crashed; then exit 1; fi
    done)sh");
  experiment.failures.max_failures = 1;
  const Analysis analysis = run(experiment);
  EXPECT_THAT(counts_of(analysis), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(column(analysis.history(0), "training_iteration"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(analysis.warnings(), Contains(HasSubstr("read RUNG_RESTORE before reporting")));
}

TEST_F(ProgramCheckpoints, OpeningAnyPartOfACheckpointCountsAsLoadingIt) {
  for (const std::string load :
       {"cat $RUNG_RESTORE/a/b/deep", "cat $RUNG_RESTORE/link", "ls $RUNG_RESTORE"}) {
    Experiment experiment = shell(R"sh(
      if [ -z "$RUNG_RESTORE" ]; then
        mkdir -p c/a/b; touch c/a/b/deep outside; ln -s "$PWD/outside" c/link; report 1 c; exit 1
      fi
      )sh" + load + "; report 2");
    experiment.failures.max_failures = 1;
    EXPECT_THAT(counts_of(run_anew(experiment)), ElementsAre(1, 2)) << load;
  }
}

TEST_F(ProgramCheckpoints, ARetryGoesOnFromTheLastOne) {
  Experiment experiment = saving(R"sh(
    if [ $n = 0 ]; then step 1 a; step 2 b; report 3; exit 1; fi
    cp -al "$RUNG_RESTORE" c; rm c/count; step $((n + 10)) c)sh");
  experiment.failures.max_failures = 1;
  const Analysis analysis = run(experiment);
  EXPECT_THAT(counts_of(analysis), ElementsAre(1, 2, 12));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(1, 2, 12));
  EXPECT_EQ(detail::read_checkpoint_totals(analysis.trial(0).checkpoints.at(1).path).iteration, 2);
}

TEST_F(ProgramCheckpoints, OneThatRunsAheadIsPausedAndResumed) {
  // The last two number their directories as rung does.
  for (const char* dir : {"step_$n", "$RUNG_TRIAL_DIR/checkpoint_00000$n",
                          "$RUNG_TRIAL_DIR/checkpoint_00000$((n - 1))"}) {
    Experiment experiment =
        saving("while [ $n -lt 6 ]; do n=$((n + 1)); step $n \"" + std::string(dir) + "\"; done");
    experiment.scheduler = Scripted({.decide = decide_at(2, Decision::Pause)});
    const Analysis analysis = run_anew(experiment);
    EXPECT_EQ(analysis.trial(0).error, "") << dir;
    EXPECT_EQ(analysis.trial(0).num_attempts, 2) << dir;
    EXPECT_THAT(counts_of(analysis), ElementsAre(1, 2, 3, 4, 5, 6)) << dir;
    EXPECT_THAT(saved_counts(analysis), ElementsAre(1, 2, 3, 4, 5, 6)) << dir;
  }
}

TEST_F(ProgramCheckpoints, OneThatNeverSavesCannotBePaused) {
  Experiment experiment = saving("report 1; report 2");
  experiment.scheduler = Scripted({.decide = decide_at(1, Decision::Pause)});
  EXPECT_THAT(run(experiment).trial(0).error, HasSubstr("never saves a checkpoint"));
}

TEST_F(ProgramCheckpoints, ACancelKeepsOneThatWasPrintedAlready) {
  std::stop_source cancel;
  Experiment experiment = saving(R"(
    if [ $n = 0 ]; then report 1; await judged; step 2 a; touch printed; idle; fi
    report 3)");
  experiment.execution.stop_token = cancel.get_token();
  experiment.stop.when = [&](const TrialInfo&, const Result&) {
    scratch_.write("work/judged", "");
    await_file("printed");
    cancel.request_stop();
    return false;
  };
  const Analysis cancelled = run(experiment);
  EXPECT_THAT(statuses(cancelled), ElementsAre(TrialStatus::Pending));
  EXPECT_THAT(saved_counts(cancelled), ElementsAre(2));

  experiment.execution.stop_token = {};
  experiment.storage.resume = true;
  EXPECT_THAT(counts_of(run(experiment)), ElementsAre(1, 2, 3));
}

TEST_F(ProgramCheckpoints, TheLastIsAlsoExportedAndLaterOnesAreLeft) {
  Experiment experiment = saving(R"sh(
    save 1 a; save 2 b; printf '%s\n' "$(report 1 a; report 2 b)"; idle)sh");
  experiment.stop = after_steps(1);
  experiment.checkpoints.exports = {Export::Checkpoint};
  const Analysis analysis = run(experiment);
  EXPECT_THAT(saved_counts(analysis), ElementsAre(1));
  EXPECT_EQ(count_in(analysis.dir(0) / "export/checkpoint"), 1);
  EXPECT_EQ(count_in("b"), 2);

  experiment.checkpoints.exports = {Export::Model};
  EXPECT_REFUSED("checkpoints.exports asks for a model, but 'sh' is a program",
                 run_anew(experiment));
}

TEST_F(ProgramCheckpoints, LinksStillLeadToTheirFiles) {
  const Analysis analysis = run(saving(R"(
    save 1 real; ln -s real latest; report 1 latest
    save 2 a/inner; ln -s "$PWD/a/inner/count" a/count; report 2 a
    mkdir b; ln -s ../real/count b/count; report 3 b)"));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(1, 2, 1));
  EXPECT_EQ(count_in("latest"), 1);
}

TEST_F(ProgramCheckpoints, NothingElseIsTaken) {
  scratch_.write("home/count", "7");
  scratch_.write("given/inner/count", "7");
  scratch_.write("given/count", "7");
  set_variable("HOME", scratch_.path() / "home");
  const std::string stored = "step 1 a; d=$RUNG_TRIAL_DIR/checkpoint_000000; await $d;";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"report 1 nowhere", "work/nowhere' does not exist"},
      {"touch file; report 1 file", "is a file"},
      {"report 1 .", "is the working directory"},
      {"report 1 ..", "holds RUNG_TRIAL_DIR"},
      {"report 1 $RUNG_TRIAL_DIR/", "is RUNG_TRIAL_DIR"},
      {"ln -s $RUNG_TRIAL_DIR link; report 1 link", "is RUNG_TRIAL_DIR"},
      {"report 1 $HOME", "is HOME"},
      {"report 1 $RUNG_RESTORE", "is RUNG_RESTORE"},
      {"report 1 $RUNG_RESTORE/inner", "is inside RUNG_RESTORE"},
      {stored + "report 2 $d", "is a checkpoint of rung's"},
      {stored + "mkdir b; cp -r $d b; report 2 b", "holds a checkpoint of rung's"},
      {stored + "sleep 0.02; step 2 $d", "was written over a checkpoint of rung's"},
      {"save 7 $RUNG_TRIAL_DIR/checkpoint_000000; step 1 mine", "cannot be stored as checkpoint_0"},
  };
  for (const auto& [script, words] : cases) {
    Experiment experiment = saving(script);
    experiment.checkpoints.restore = scratch_.path() / "given";
    EXPECT_THAT(run_anew(experiment).trial(0).error, HasSubstr(words));
  }
  EXPECT_EQ(count_in(scratch_.path() / "home"), 7);
  EXPECT_EQ(count_in(scratch_.path() / "given/inner"), 7);
  EXPECT_EQ(count_in("mine"), 1);
}

TEST_F(ProgramCheckpoints, OneDirectoryMayBeUsedAgainOnceItIsGone) {
  EXPECT_THAT(saved_counts(run(saving("for n in 1 2 3; do await_gone a; step $n a; done"))),
              ElementsAre(1, 2, 3));
}

TEST_F(ProgramCheckpoints, OneThatWasWrittenOverBelongsToTheLastResultOnly) {
  const Analysis analysis = run(saving(R"sh(printf '%s\n' "$(step 1 a; step 2 a; step 3 a)")sh"));
  EXPECT_THAT(counts_of(analysis), ElementsAre(1, 2, 3));
  ASSERT_THAT(saved_counts(analysis), ElementsAre(3));
  EXPECT_EQ(analysis.trial(0).checkpoints[0].result.at("n"), 3);
}

TEST_F(ProgramCheckpoints, OneThatMayHoldALaterStepIsNeverRestored) {
  Experiment experiment = saving(R"(
    if [ -e tried ]; then report $n; exit; fi
    touch tried; save 2 a; report 1 a; await "$RUNG_TRIAL_DIR/checkpoint_000000"; report 2 a)");
  experiment.failures.max_failures = 1;
  const Analysis analysis = run(experiment);
  EXPECT_THAT(text_of(analysis.dir(0) / "error.txt"), HasSubstr("took it with an earlier result"));
  EXPECT_THAT(counts_of(analysis), ElementsAre(0));
  EXPECT_THAT(analysis.warnings(), Contains(HasSubstr("is damaged")));
}

TEST_F(ProgramCheckpoints, OneThatIsStillWrittenIsNotStored) {
  const detail::ProgramPlaces where = places();
  fs::create_directory("a");
  std::ofstream unfinished("a/count");
  detail::HandedDirectory handed(fs::absolute("a"), where);
  unfinished << 1 << std::flush;
  EXPECT_REFUSED("changed after it was handed over",
                 detail::write_checkpoint(where.trial_dir / "checkpoint_000000",
                                          [&](const fs::path& dir) { handed.save_into(dir); }, {}));
}

TEST_F(ProgramCheckpoints, AResumeSweepsOneThatWasMovedAside) {
  const detail::ProgramPlaces where = places();
  fs::create_directory("a");
  const detail::HandedDirectory handed(fs::absolute("a"), where);
  ASSERT_FALSE(fs::is_empty(where.trial_dir));
  detail::sweep_checkpoints(where.trial_dir, {}, {});
  EXPECT_TRUE(fs::is_empty(where.trial_dir));
}

}  // namespace
}  // namespace rung::rig
