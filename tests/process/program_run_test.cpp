#include <csignal>

#include "executors/programs/arguments.hpp"
#include "executors/programs/program_attempt.hpp"
#include "process/program_rig.hpp"
#include "runtime/scripted_scheduler.hpp"
#include "support/patience.hpp"
#include "support/refusal.hpp"

namespace rung::rig {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ProgramRun : public ProgramTest {
 protected:
  void write_script(const fs::path& file, std::string_view text) const {
    scratch_.write("work" / file, text);
    fs::permissions(file, fs::perms::owner_all);
  }
};

bool is_alive(const fs::path& pid_file) { return kill(std::stoi(text_of(pid_file)), 0) == 0; }

TEST(ProgramArguments, PlaceholdersAreFilledOnce) {
  const Value config{{"lr", 0.5},
                     {"name", "a {lr} b"},
                     {"net", {{"layers", std::vector{8, 4}}, {"bias", true}}},
                     {"none", nullptr},
                     {"nul", "a\0b"s}};
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--lr={lr},{lr}", "--lr=0.5,0.5"},
      {"{name}", "a {lr} b"},
      {"{net/layers} {net/layers/1} {net/bias} {none}", "[8, 4] 4 true null"},
      {"{net}", R"({"bias": true, "layers": [8, 4]})"},
      {R"({"x": {lr}} {{lr}})", R"({"x": 0.5} {0.5})"},
      {"{} {print $1} {net/depth} }{ {lr", "{} {print $1} {net/depth} }{ {lr"},
  };
  for (const auto& [argument, filled] : cases) {
    EXPECT_EQ(detail::fill_placeholders(argument, config), filled);
  }
  EXPECT_REFUSED("'nul' is \"a\\u0000b\"", detail::fill_placeholders("{nul}", config));
}

TEST_F(ProgramRun, RefusesWhatCannotBeStarted) {
  scratch_.write("work/plain", "#!/bin/sh\n");
  write_script("here", "#!/bin/sh\n");
  write_script("crlf", "#!/bin/sh\r\necho\r\n");
  write_script("bom", "\xEF\xBB\xBF#!/bin/sh\n");
  write_script("bare", "echo\n");
  write_script("lost", "#! /no/python -u\n");
  set_variable("PATH", "/usr/bin:/bin");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "the command is empty"},
      {"./nothing", "'./nothing' does not exist"},
      {"here", "is not in PATH; write './here'"},
      {"sh train.sh", "give each argument by itself"},
      {"../work", "is a directory"},
      {"./plain", "is not executable"},
      {"./crlf", "Windows line ends"},
      {"./bom", "byte order mark"},
      {"./bare", "has no '#!' line"},
      {"./lost", "interpreter '/no/python'"},
      {"sh\0"s, "NUL character"},
  };
  for (const auto& [name, words] : cases) {
    const ProgramOptions options{.command = {name}};
    EXPECT_REFUSED(words, program(options));
  }
}

TEST_F(ProgramRun, TheProgramMayBeAParameterAndIsSoughtInPath) {
  scratch_.write("work/first/tool", "not executable");
  write_script("second/tool", "#!/bin/sh\necho \"RUNG {\\\"n\\\": $#}\"");
  set_variable("PATH", "first:second");
  Experiment experiment = experiment_of({.command = {"{tool}", "a b", "", "*"}});
  experiment.space = {{"tool", grid({"tool", "other"})}};
  const Analysis analysis = run(experiment);
  EXPECT_THAT(counts_of(analysis), ElementsAre(3));
  EXPECT_EQ(analysis.trial(1).error, "the program 'other' is not in PATH");
}

TEST_F(ProgramRun, ItIsToldItsConfigAndPlace) {
  set_variable("RUNG_RESTORE", "/inherited");
  Experiment experiment = shell(R"(
    cat "$RUNG_CONFIG"
    echo "$(pwd -P) $RUNG_TRIAL_DIR $RUNG_SEED ${RUNG_RESTORE-fresh} ${PYTHONUNBUFFERED:+set}" >&2
    report $$)");
  experiment.space = {{"lr", grid({0.5})}, {"limit", std::numeric_limits<double>::infinity()}};
  experiment.storage.local_dir = "relative";
  const Analysis analysis = run(experiment);
  const TrialInfo& trial = analysis.trial(0);
  EXPECT_EQ(text_of(analysis.dir(0) / "stdout"),
            "{\n  \"limit\": \"Infinity\",\n  \"lr\": 0.5\n}\n");
  EXPECT_EQ(text_of(analysis.dir(0) / "stderr"), fs::current_path().string() + ' ' +
                                                     fs::absolute(analysis.dir(0)).string() + ' ' +
                                                     std::to_string(trial.seed) + " fresh set\n");
  EXPECT_EQ(trial.last_result.at("pid"), trial.last_result.at("n"));
  EXPECT_EQ(trial.stop_reason, StopReason::Completed);
  EXPECT_TRUE(trial.name.starts_with("sh_"));
  EXPECT_THAT(analysis.warnings(), IsEmpty());
}

TEST_F(ProgramRun, EveryResultIsReadAndTheRestIsLogged) {
  Experiment experiment = shell(R"(
    head -c 300000 /dev/zero
    awk 'BEGIN { for (i = 1; i <= 5000; ++i) printf "\rRUNG {\"n\": %d}\r\n.", i }'
    printf '\nRUNG {"n": "last"}')");
  experiment.storage = {};
  const Analysis analysis = run(experiment);
  const Value::List counts = counts_of(analysis);
  ASSERT_EQ(counts.size(), 5001);
  EXPECT_EQ(counts[4999], 5000);
  EXPECT_EQ(counts[5000], "last");
  EXPECT_EQ(fs::file_size(analysis.dir(0) / "stdout"), 300'000 + 2 * 5000 + 1);
}

TEST_F(ProgramRun, LogsGrowAcrossAttemptsUnderTheNamesGiven) {
  Experiment experiment = shell("echo out; report 1; exit 1");
  experiment.failures.max_failures = 1;
  experiment.storage.logs.stdout_file = "logs/all.txt";
  EXPECT_EQ(text_of(run(experiment).dir(0) / "logs/all.txt"), "out\nout\n");
}

TEST_F(ProgramRun, ALogThatCannotBeWrittenEndsTheRunAndFailsNoTrial) {
  Experiment experiment =
      shell(R"(rm "$RUNG_TRIAL_DIR/stdout"; mkdir "$RUNG_TRIAL_DIR/stdout"; exit 1)");
  experiment.failures.max_failures = 1;
  EXPECT_THROW(run(experiment), StorageError);
  EXPECT_THAT(statuses(Analysis::open(experiment.storage.local_dir / "default")),
              ElementsAre(TrialStatus::Pending));
}

TEST_F(ProgramRun, AFailureNamesItsCauseAndKeepsEarlierResults) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"exit 3", "the program exited with status 3"},
      {R"(printf 'RUNG {"n": '; kill -KILL $$)", "the program was killed by SIGKILL"},
      {"echo 'RUNG {oops'; report 2; idle", "malformed result, 'RUNG {oops'"},
      {R"(printf 'RUNG {"n": ')", "malformed result"},
      {R"(echo 'RUNG {"checkpoint": true}')", "\"checkpoint\" is true, not the path"},
  };
  for (const auto& [script, words] : cases) {
    const Analysis analysis = run_anew(shell("echo last words >&2; report 1;" + script));
    EXPECT_THAT(analysis.trial(0).error, AllOf(HasSubstr(words), HasSubstr("\nlast words")));
    EXPECT_THAT(counts_of(analysis), ElementsAre(1)) << script;
  }
}

TEST_F(ProgramRun, AStopIsSigtermAndLaterOutputIsLogged) {
  Experiment experiment = shell(R"(
    trap 'report 4; exit 7' TERM
    printf 'a\nRUNG {"n": 1}\nb\nRUNG {"n": 2}\nc\nRUNG {oops\nRUNG {"n": 3}\nRUN'
    idle)");
  experiment.stop = after_steps(2);
  std::string log;
  EXPECT_TRUE(test::holds_when_in_time(detail::seconds_to_obey_sigterm, [&] {
    const Analysis analysis = run_anew(experiment);
    EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Threshold);
    EXPECT_THAT(counts_of(analysis), ElementsAre(1, 2));
    log = text_of(analysis.dir(0) / "stdout");
    return log == "a\nb\nc\nRUNG {oops\nRUNG {\"n\": 3}\nRUNRUNG {\"n\": 4}\n";
  })) << log;
}

TEST_F(ProgramRun, TheEndOfALongLineOfStderrIsKept) {
  EXPECT_THAT(run(shell(R"(printf '%5000s the cause\nbye\n' x >&2; exit 1)")).trial(0).error,
              HasSubstr("x the cause\nbye"));
}

TEST_F(ProgramRun, OneThatCannotBeRankedGetsAWarning) {
  EXPECT_THAT(run_anew(shell("echo RUNG")).warnings(),
              ElementsAre(HasSubstr("ended without a result")));
  Experiment experiment = shell("report 1; echo 'RUNG {}'");
  experiment.objective = minimize("n");
  EXPECT_EQ(run_anew(experiment).best().outcome().get<int>("n"), 1);
  experiment.objective = minimize("accuracy");
  EXPECT_THAT(run_anew(experiment).warnings(),
              testing::Contains(HasSubstr("without having reported 'accuracy'")));
}

TEST_F(ProgramRun, ASignalToTheWholeJobNeitherFailsNorCompletesIt) {
  const auto is_excused = [&](const std::string& signal, const std::string& obey) {
    // The driver hears of it only when the program, and the keeper above it, already have.
    Experiment experiment =
        shell("trap " + obey + ' ' + signal + "; report 1; kill -" + signal + " $PPID $$; idle");
    std::stop_source driver;
    std::jthread signaller;
    experiment.execution.stop_token = driver.get_token();
    experiment.stop.when = [&](const TrialInfo&, const Result& result) {
      while (::kill(result.get<pid_t>("pid"), 0) == 0) {
        std::this_thread::yield();
      }
      signaller = std::jthread([&] { driver.request_stop(); });
      return false;
    };
    const TrialInfo trial = run_anew(experiment).trial(0);
    return trial.status == TrialStatus::Pending && trial.num_failures == 0;
  };
  const auto earlier = std::signal(SIGHUP, SIG_DFL);
  for (const char* signal : {"TERM", "HUP"}) {
    for (const char* obey : {"-", "'exit 0'", "'exit 143'"}) {
      EXPECT_TRUE(test::holds_when_in_time(0.25, [&] { return is_excused(signal, obey); }))
          << signal << ' ' << obey;
    }
  }
  std::signal(SIGHUP, earlier);
}

TEST_F(ProgramRun, AnotherTrainableMayCallIt) {
  Experiment experiment = shell("report 1; report 2");
  experiment.trainable = [inner = experiment.trainable](Trial& trial) { inner(trial); };
  EXPECT_EQ(counts_of(run(experiment)), (Value::List{1, 2}));
}

TEST_F(ProgramRun, OneThatIgnoresSigtermIsKilled) {
  Experiment experiment = shell("trap '' TERM; sleep 500 & echo $! > pid; report 1; wait");
  experiment.stop = after_steps(1);
  EXPECT_EQ(run(experiment).trial(0).stop_reason, StopReason::Threshold);
  EXPECT_FALSE(is_alive("pid"));
}

TEST_F(ProgramRun, OneThatIsDoneMayTidyUp) {
  const Experiment experiment = shell(R"(echo 'RUNG {"done": true}'; sleep 0.05; echo tidy)");
  EXPECT_TRUE(test::holds_when_in_time(5, [&] {
    const Analysis analysis = run_anew(experiment);
    EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Completed);
    return text_of(analysis.dir(0) / "stdout") == "tidy\n";
  }));
}

TEST_F(ProgramRun, OneAtItsFullLengthMaySaveItsModelButNotTrainOn) {
  const auto of_length_two = [&](const std::string& rest) {
    Experiment experiment = shell("report 1; report 2; " + rest);
    experiment.objective = maximize("n");
    experiment.scheduler = AsyncHyperBand({.max_t = 2});
    return experiment;
  };
  EXPECT_TRUE(test::holds_when_in_time(60, [&] {
    const Analysis analysis =
        run_anew(of_length_two("sleep 0.1; report 9; sleep 0.1; touch model"));
    EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::MaxT);
    EXPECT_EQ(counts_of(analysis), (Value::List{1, 2}));
    return std::filesystem::exists("model");
  }));
  run_anew(of_length_two("report 3; report 4; sleep 50; touch late"));
  EXPECT_FALSE(std::filesystem::exists("late"));
}

TEST_F(ProgramRun, WhatItLeavesBehindIsHeardAndThenKilled) {
  const Experiment experiment = shell(R"(
    (await_gone /proc/$$/cwd; report 2; exec sleep 500) &
    echo $! > pid
    report 1)");
  EXPECT_TRUE(test::holds_when_in_time(1, [&] {
    const Analysis analysis = run_anew(experiment);
    EXPECT_EQ(analysis.trial(0).stop_reason, StopReason::Completed);
    EXPECT_FALSE(is_alive("pid"));
    return counts_of(analysis) == Value::List{1, 2};
  }));
}

TEST_F(ProgramRun, ASilentOneIsEndedByTheTimeoutOrTheBudget) {
  Experiment experiment = shell("exec sleep 500");
  experiment.failures.trial_timeout_seconds = 0.05;
  EXPECT_THAT(run_anew(experiment).trial(0).error,
              AllOf(HasSubstr("timed out"), HasSubstr("SIGTERM")));
  experiment.failures = {};
  experiment.stop.time_budget_seconds = 0.05;
  const Analysis analysis = run_anew(experiment);
  EXPECT_EQ(analysis.end_reason(), EndReason::TimeBudget);
  EXPECT_THAT(statuses(analysis), testing::Each(TrialStatus::Terminated));
}

TEST_F(ProgramRun, ASchedulerStopsASilentOne) {
  Experiment experiment =
      shell("if [ {role} = idler ]; then touch up; idle; fi; await up; report 1");
  experiment.space = {{"role", grid({"idler", "reporter"})}};
  experiment.execution = on_cpus(2);
  experiment.scheduler = Scripted({.after_result = act_at(1, 1, {SchedulerAction::stop(0)})});
  EXPECT_EQ(run(experiment).trial(0).stop_reason, StopReason::Scheduler);
}

TEST_F(ProgramRun, PatternsReadBothStreamsWhichAreStillLogged) {
  Experiment experiment = shell("echo 'took 1.5 s'; printf 'size: 12' >&2",
                                {R"(took (\S+) s)", R"(size: (?P<size>\d+))"});
  experiment.objective = minimize("time/wall");
  const Analysis analysis = run(experiment);
  ASSERT_EQ(analysis.history(0).size(), 1);
  EXPECT_THAT(analysis.trial(0).last_result.reported(),
              ElementsAre(Field("time/wall", 1.5), Field("size", 12)));
  EXPECT_EQ(text_of(analysis.dir(0) / "stdout"), "took 1.5 s\n");
  EXPECT_EQ(text_of(analysis.dir(0) / "stderr"), "size: 12");
}

TEST_F(ProgramRun, AFailingOneGivesNoHalfGatheredResult) {
  const Analysis analysis = run(shell("echo n=1; exit 1", {R"(n=(?<n>\d))", R"(m=(?<m>\d))"}));
  EXPECT_THAT(analysis.history(0), IsEmpty());
  EXPECT_EQ(analysis.trial(0).status, TrialStatus::Error);
}

}  // namespace
}  // namespace rung::rig
