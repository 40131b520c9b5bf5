// A hand-over takes what the attempt wrote, and harms nothing else.

#include "executors/programs/authorship.hpp"
#include "process/program_rig.hpp"

namespace rung::rig {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ProgramFiles : public ProgramTest {
 protected:
  /// Trials with `x` 1 and 2, on so many slots. The script has it as `$x`.
  Experiment pair_of(const std::string& script, double slots) const {
    Experiment experiment = shell("x={x}\n" + script);
    experiment.space = {{"x", grid({1, 2})}};
    experiment.execution = on_cpus(slots);
    experiment.failures.max_failures = 3;
    return experiment;
  }
};

TEST_F(ProgramFiles, ADirectoryThatWasThereStaysWhole) {
  scratch_.write("work/outputs/notes", "precious");
  scratch_.write("work/outputs/log", "old\n");
  Experiment experiment = shell(R"sh(
    for n in 1 2; do
      echo $n > outputs/count; echo $n >> outputs/log; report $n outputs
      await "$RUNG_TRIAL_DIR/checkpoint_00000$((n - 1))"
    done)sh");
  EXPECT_THAT(saved_counts(run(experiment)), ElementsAre(1, 2));
  experiment.storage.local_dir.clear();
  EXPECT_THAT(saved_counts(run(experiment)), ElementsAre(1, 2));
  EXPECT_EQ(text_of("outputs/notes"), "precious");
  EXPECT_EQ(text_of("outputs/log"), "old\n1\n2\n1\n2\n");
}

TEST_F(ProgramFiles, AnOldFileThatWasMovedIntoANewDirectoryIsNotDeleted) {
  scratch_.write("work/pretrained", "precious");
  Experiment experiment = shell("mkdir a; mv pretrained a; report 1 a");
  experiment.storage.local_dir.clear();
  EXPECT_EQ(run(experiment).trial(0).checkpoints.size(), 1U);
  EXPECT_EQ(text_of("a/pretrained"), "precious");
}

TEST_F(ProgramFiles, AnOldDirectoryThatMayHoldALaterStepIsNeverRestored) {
  scratch_.write("work/a/notes", "");
  const Analysis analysis = run(shell(R"(
    echo 2 > a/count; report 1 a; await "$RUNG_TRIAL_DIR/checkpoint_000000"; report 2 a)"));
  EXPECT_THAT(analysis.trial(0).error, HasSubstr("has not changed"));
  EXPECT_FALSE(exists(analysis.dir(0) / "checkpoint_000000/.rung_checkpoint.json"));
}

TEST_F(ProgramFiles, WhatAnEarlierTrialLeftIsNotTaken) {
  scratch_.write("work/outputs/vocabulary", "");
  const Analysis analysis =
      run(pair_of("sleep 0.02; touch outputs/model_$x; sleep 0.02; report $x outputs", 1));
  const std::filesystem::path second = analysis.trial(1).checkpoints.at(0).path;
  EXPECT_TRUE(exists(second / "model_2") && exists(second / "vocabulary"));
  EXPECT_FALSE(exists(second / "model_1"));
  EXPECT_THAT(analysis.warnings(), ElementsAre(HasSubstr("earlier attempts left")));
}

TEST_F(ProgramFiles, TrialsThatShareAPathFailAndKeepNoMixedCheckpoint) {
  const std::string together = "touch began$x; await began1; await began2\n";
  const std::string in_turn = together + "[ $x = 1 ] || await stored\n";
  const std::string tell = "; await $RUNG_TRIAL_DIR/checkpoint_000000; touch stored; idle";
  for (const char* saving : {
           "mkdir -p c/1; echo $x > c/1/count; report 1 c/1",
           "[ $x = 2 ] || mkdir d; report 1 d",
           "mkdir -p e/inner; [ $x = 1 ] && p=e/inner || p=e; report 1 $p",
           "echo $x > h; mkdir h$x; ln h h$x; report 1 h$x",
           "[ $x = 2 ] && mkdir crashed && exit 1; mkdir r; report 1 r",
           "echo $x > w; mkdir f$x; ln -s ../w f$x; report 1 f$x",
       }) {
    // The first is still running when the second names the path.
    const std::string script = std::string(in_turn).append(saving).append(tell);
    for (const char* file : {"began1", "began2", "stored"}) {
      std::filesystem::remove(file);
    }
    const Analysis analysis = run_anew(pair_of(script, 2));
    EXPECT_THAT(statuses(analysis), Each(TrialStatus::Error)) << script;
    for (const TrialId id : {0, 1}) {
      EXPECT_THAT(text_of(analysis.dir(id) / "error.txt"), HasSubstr("under RUNG_TRIAL_DIR"));
      EXPECT_THAT(saved_counts(analysis, id), IsEmpty()) << script;
    }
  }
}

TEST_F(ProgramFiles, ASharerThatHadEndedNoLongerWins) {
  struct Signal : Callback {
    void on_trial_end(RunContext& /*run*/, const TrialInfo& /*trial*/) override {
      const std::ofstream ended("ended");
    }
  };
  Experiment experiment =
      pair_of("touch began$x; await began2; [ $x = 1 ] || await ended; mkdir a; report 1 a", 2);
  experiment.objective = minimize("n");
  experiment.callbacks = {std::make_shared<Signal>()};
  const Analysis analysis = run(experiment);
  EXPECT_THAT(analysis.ranking(), IsEmpty());
  EXPECT_THAT(text_of(analysis.dir(0) / "error.txt"), HasSubstr("also saved to"));
  EXPECT_THAT(statuses(Analysis::open(analysis.dir(0).parent_path())), Each(TrialStatus::Error));
}

TEST_F(ProgramFiles, ExperimentsThatRunSideBySideCannotShareAPathEither) {
  std::vector<Experiment> both;
  const ExecutionOptions machine = on_cpus(2);
  for (const std::string name : {"a", "b"}) {
    both.push_back(shell("touch " + name + "; await a; await b; mkdir -p c; report 1 c; idle"));
    both.back().name = name;
    both.back().execution = machine;
    both.back().failures.max_failures = 1;
  }
  for (const Analysis& analysis : run_all(both)) {
    EXPECT_THAT(analysis.trial(0).error, HasSubstr("also saved to"));
  }
}

TEST_F(ProgramFiles, NorCanRunsThatKnowNothingOfEachOther) {
  const auto saving = [&](const std::string& name, const std::string& script) {
    Experiment experiment = shell(script);
    experiment.name = name;
    return experiment;
  };
  const RunHandle first = start(saving("first", R"(
    mkdir c; report 1 c; await "$RUNG_TRIAL_DIR/checkpoint_000000"; touch stored; await clashed)"));
  await_file("stored");
  const Analysis second = run(saving("second", "mkdir c; report 1 c"));
  EXPECT_THAT(second.warnings(), testing::Contains(HasSubstr("another run has programs in")));
  scratch_.write("work/clashed", "");
  for (const Analysis& analysis : {first.wait(), second}) {
    EXPECT_THAT(analysis.trial(0).error, HasSubstr("another run on this machine also saves to"));
    EXPECT_THAT(saved_counts(analysis), IsEmpty());
  }
  EXPECT_EQ(run(saving("third", "mkdir -p c; report 1 c")).trial(0).checkpoints.size(), 1U);
}

TEST_F(ProgramFiles, AFileThatCameLongBeforeTheRestMayBeTheUsersAndKeepsItsDirectoryInPlace) {
  scratch_.write("trial/a", "");
  const detail::Authorship authorship(scratch_.path() / "trial");
  const auto written = [now = std::chrono::system_clock::now()](int from, int to) {
    const auto at = [&](int seconds) { return now + std::chrono::seconds(60 + seconds); };
    detail::TreeEntry file;
    file.times = {.born = at(from), .written = at(to), .changed = at(to)};
    return file;
  };
  using enum detail::Authorship::Place;
  const std::vector long_save{written(299, 301), written(0, 299), written(5, 6)};
  EXPECT_TRUE(authorship.has_made(long_save, Shared));
  const std::vector with_a_note{written(1, 2), written(0, 0)};
  EXPECT_FALSE(authorship.has_made(with_a_note, Shared));
  EXPECT_TRUE(authorship.has_made(with_a_note, Private));

  // The user had time to find it, and the note happens to be as new as the save.
  std::vector made_long_before{written(0, 301), written(300, 300), written(300, 301)};
  made_long_before[0].is_directory = true;
  EXPECT_FALSE(authorship.has_made(made_long_before, Shared));
  made_long_before.pop_back();
  EXPECT_TRUE(authorship.has_made(made_long_before, Shared));
}

TEST_F(ProgramFiles, ANoteThatComesWhileTheProgramTrainsStays) {
  const RunHandle running = start(shell(R"(
    mkdir out; await out/note; sleep 0.3; echo 1 > out/count; report 1 out)"));
  await_file("out");
  scratch_.write("work/out/note", "precious");
  EXPECT_THAT(saved_counts(running.wait()), ElementsAre(1));
  EXPECT_EQ(text_of("out/note"), "precious");
}

TEST_F(ProgramFiles, ASlowSaveLeavesNothingAmongTheTemporaryFiles) {
  const test::ScratchDir temporary;
  set_variable("TMPDIR", temporary.path());
  EXPECT_THAT(saved_counts(run(shell(R"sh(
    d=$(mktemp -d); touch $d/weights; sleep 0.3; echo 1 > $d/count; report 1 $d)sh"))),
              ElementsAre(1));
  EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
}

TEST_F(ProgramFiles, ASharerThatNeverNamesItsPathIsWarnedOf) {
  const Analysis analysis = run(pair_of(
      "touch began$x; await began1; await began2; mkdir -p a; [ $x = 2 ] || report 1 a", 2));
  EXPECT_THAT(analysis.warnings(), testing::Contains(HasSubstr("it may have their files")));
}

TEST_F(ProgramFiles, WhenAllSaveToOnePathThoseBesideASilentTrialFail) {
  Experiment experiment = pair_of(R"(
    touch began$x; await began2
    if [ $x = 2 ]; then await began3; else mkdir a; report 1 a; fi)",
                                  2);
  experiment.space = {{"x", grid({1, 2, 3})}};
  experiment.failures.max_failures = 0;
  const Analysis analysis = run(experiment);
  EXPECT_THAT(analysis.trial(0).error, HasSubstr("under RUNG_TRIAL_DIR"));
  EXPECT_THAT(saved_counts(analysis, 0), IsEmpty());
}

TEST_F(ProgramFiles, ALogThatIsOpenStaysWithTheProgram) {
  const Analysis analysis = run(shell(R"(
    mkdir a; exec 3>> a/train.log; echo 1 > a/count; echo early >&3; report 1 a
    await "$RUNG_TRIAL_DIR/checkpoint_000000"; echo late >&3)"));
  EXPECT_EQ(text_of("a/train.log"), "early\nlate\n");
  EXPECT_EQ(text_of(analysis.trial(0).checkpoints.at(0).path / "train.log"), "early\n");
}

TEST_F(ProgramFiles, ARelativePathMayStartAtTheTrialsDirectory) {
  scratch_.write("work/a/count", "7");
  std::filesystem::last_write_time("a", last_write_time(scratch_.path()) - std::chrono::hours(1));
  EXPECT_THAT(saved_counts(run(shell("cd $RUNG_TRIAL_DIR; mkdir a; echo 1 > a/count; report 1 a"))),
              ElementsAre(1));
}

TEST_F(ProgramFiles, AProgramThatMissesWhatItHandedOverIsToldWhy) {
  const Analysis analysis =
      run(shell("mkdir best; report 1 best; await_gone best; LC_ALL=C cat best/w"));
  EXPECT_THAT(analysis.trial(0).error, HasSubstr("rung has moved"));
}

TEST_F(ProgramFiles, ACheckpointThatIsSavedOnSigtermIsKept) {
  std::stop_source cancel;
  Experiment experiment = shell(R"(
    trap 'mkdir a; echo 7 > a/count; report 7 a; exit' TERM; touch ready; idle)");
  experiment.execution.stop_token = cancel.get_token();
  const std::jthread user([&] {
    await_file("ready");
    cancel.request_stop();
  });
  const Analysis analysis = run(experiment);
  EXPECT_THAT(statuses(analysis), ElementsAre(TrialStatus::Pending));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(7));
}

TEST_F(ProgramFiles, TrialsMayLinkToOneFileThatOneOfThemFetched) {
  const Analysis analysis = run(pair_of(R"(
    touch began$x; await began1; await began2
    [ $x = 1 ] && echo base > part && mv part base; await base
    d=$RUNG_TRIAL_DIR/s; mkdir $d; echo $x > $d/count; ln -s $PWD/base $d; report 1 $d)",
                                        2));
  EXPECT_THAT(saved_counts(analysis, 0), ElementsAre(1));
  EXPECT_THAT(saved_counts(analysis, 1), ElementsAre(2));
}

TEST_F(ProgramFiles, ARetryKeepsWhatItNeedNotWriteAgain) {
  scratch_.write("work/outputs/notes", "");
  Experiment experiment = shell(R"(
    if [ -n "$RUNG_RESTORE" ]; then ls "$RUNG_RESTORE"; echo 2 > outputs/count; report 2 outputs; exit; fi
    echo fixed > outputs/config; echo 1 > outputs/count; report 1 outputs; sleep 0.02; exit 1)");
  experiment.failures.max_failures = 1;
  EXPECT_EQ(text_of(run(experiment).trial(0).checkpoints.at(1).path / "config"), "fixed\n");
}

TEST_F(ProgramFiles, WhatALinkLeadsToStaysHoweverTheLinkIsSpelt) {
  EXPECT_THAT(saved_counts(run(shell("mkdir a; echo 1 > a/count; ln -s a b; report 1 b/./"))),
              ElementsAre(1));
  EXPECT_EQ(count_in("a"), 1);
}

TEST_F(ProgramFiles, TrialsMayUseOnePathInTurnAndTheirOwnAtOnce) {
  for (const auto& [dir, slots] : {std::pair("a", 1), {"runs/$x", 2}}) {
    const Analysis analysis = run_anew(
        pair_of("d=" + std::string(dir) + "; mkdir -p $d; echo $x > $d/count; report 1 $d", slots));
    EXPECT_THAT(saved_counts(analysis, 0), ElementsAre(1));
    EXPECT_THAT(saved_counts(analysis, 1), ElementsAre(2));
  }
}

TEST_F(ProgramFiles, LinkedContentIsThatOfTheHandOver) {
  const Analysis analysis = run(shell(R"(
    echo 1 > w; mkdir a; ln w a/count; report 1 a; await_gone a
    echo 2 > w; mkdir b; ln -s ../w b/count; report 2 b; await_gone b
    echo 3 > w)"));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(1, 2));
}

TEST_F(ProgramFiles, APathNeedNotBeUtf8) {
  const std::string save = "d=$(printf 'caf\\351'); mkdir $d; echo 1 > $d/count; ";
  EXPECT_THAT(saved_counts(run_anew(shell(save + "report 1 $d"))), ElementsAre(1));
  const std::string as_python_prints =
      R"(printf '%s\n' 'RUNG {"checkpoint": "caf\udce9", "face": "\ud83d\udca9\\udce9"}')";
  const Analysis analysis = run_anew(shell(save + as_python_prints));
  EXPECT_THAT(saved_counts(analysis), ElementsAre(1));
  EXPECT_EQ(analysis.trial(0).last_result.at("face"), "\U0001F4A9\\udce9");
  EXPECT_THAT(saved_counts(run_anew(shell(save + "echo saved $d", {"saved (?<checkpoint>.+)"}))),
              ElementsAre(1));
}

}  // namespace
}  // namespace rung::rig
