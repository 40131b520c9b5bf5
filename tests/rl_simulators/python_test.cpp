#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <numeric>
#include <sstream>

#include "formats/unpack.hpp"
#include "rl/sampling/packed_array.hpp"
#include "rl_simulators/python_rig.hpp"
#include "rung/rl/policy.hpp"
#include "support/patience.hpp"
#include "support/refusal.hpp"

namespace rung::rl::detail::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Python, AtariAndMuJoCoGiveWhatGymnasiumDoes) {
  const std::vector<std::string> names{"PongNoFrameskip-v4", "BreakoutNoFrameskip-v4",
                                       "HalfCheetah"};
  const auto expected = test::lines_from(python_, "rl_simulators/play_directly.py", names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool is_atari = i < 2;
    Game game(names[i], is_atari ? Config{{"noop_max", 0}, {"fire_on_reset", false}} : Config());
    EXPECT_EQ(game.spec.clip_rewards, is_atari);
    std::vector<double> numbers;
    for (int step = 0; step < 40; ++step) {
      const double reward =
          game.step(static_cast<float>(step % 4) / (is_atari ? 1.0F : 4.0F)).reward;
      numbers.insert(numbers.end(),
                     {std::accumulate(game.seen.begin(), game.seen.end(), 0.0), reward});
    }
    std::istringstream line(expected.at(i));
    EXPECT_THAT(numbers, testing::Pointwise(testing::DoubleNear(1e-4),
                                            std::vector(std::istream_iterator<double>(line), {})))
        << names[i];
  }
}

TEST_F(Python, ALostLifeEndsNoGame) {
  Game game("BreakoutDeterministic-v4");
  EXPECT_THAT(game.spec.notices, ElementsAre(HasSubstr("BreakoutNoFrameskip-v4")));
  int lost = 0;
  Outcome outcome;
  for (int step = 0; step < 2000 && !outcome.terminated; ++step) {
    outcome = game.step(0);
    lost += outcome.lost_life ? 1 : 0;
  }
  EXPECT_TRUE(outcome.terminated);
  EXPECT_EQ(lost, 4);
}

TEST_F(Python, BulletAndRetiredIdsStepAndRender) {
  for (const auto& [name, size] :
       {std::pair{"AntBulletEnv-v0", 28}, {"KukaBulletEnv-v0", 9}, {"Hopper-v1", 11}}) {
    Game game(name);
    const std::vector<float> first = game.seen;
    game.step(0.5);
    EXPECT_EQ(game.seen.size(), size) << name;
    EXPECT_NE(game.seen, first) << name;
    EXPECT_EQ(game.spec.time_limit, 1000) << name;
    EXPECT_EQ(game.spec.notices.size(), size == 11 ? 1 : 0) << name;
  }
}

TEST_F(Python, ARestoreChangesNoBit) {
  const Config pong = brief("PPO", "PongNoFrameskip-v4")
                          .with("model/conv_filters", Value::list({}))
                          .with("model/dim", 8);
  expect_exact_restore(pong, "PPO");
  expect_exact_restore(brief("PPO", "HalfCheetah-v5"), "PPO");
}

TEST_F(Python, RllibsOwnPreprocessorLeavesAGamePlain) {
  const Config pong = brief("PPO", "PongNoFrameskip-v4")
                          .with("model/conv_filters", Value::list({}))
                          .with("model/dim", 8)
                          .with("preprocessor_pref", "rllib")
                          .with("env_config/noop_max", 3);
  const PolicyPlan plan =
      read_plan(Snapshot::read(checkpoint(finish(experiment(pong, 1))) / policy_file_name));
  EXPECT_EQ(plan.network.frames, (Frames{.shape = {8, 8, 3}, .history = 1}));
  EXPECT_EQ(plan.task.env_config, (Config{{"noop_max", 3},
                                          {"terminal_on_life_loss", false},
                                          {"fire_on_reset", false},
                                          {"grayscale", false}}));

  // A checkpoint of a game that was preprocessed goes on so.
  const Analysis before = finish(experiment(pong.with("preprocessor_pref", "deepmind"), 1));
  EXPECT_EQ(network_in(checkpoint(finish(resumed(experiment(pong, 2), before)))).frames,
            network_in(checkpoint(before)).frames);
}

TEST_F(Python, TakesAUsersClassInEitherApi) {
  Game counter("own_environments:Counter", {{"length", 2}});
  EXPECT_EQ(counter.step(1).reward, 6);
  EXPECT_THAT(counter.seen, ElementsAre(1, 0, 1));
  EXPECT_TRUE(counter.step(0).terminated);

  Game old("own_environments:Old");
  EXPECT_THAT(old.seen, ElementsAre(7));
  EXPECT_TRUE(old.step(0).terminated);
  const Outcome cut = old.step(1);
  EXPECT_TRUE(cut.truncated && !cut.terminated);
  EXPECT_THAT(Game("own_environments:wrapped").seen, ElementsAre(7));
  EXPECT_THAT(Game("own_environments:Unseeded").seen, ElementsAre(3));
  EXPECT_EQ(Game("HalfCheetah", {{"max_episode_steps", 9}}).spec.time_limit, 9);

  Experiment planned =
      experiment(brief("PPO", "own_environments:Counter").with("num_workers", 3), 1);
  planned.resources.cpu = 2;
  planned.execution.pool = ResourcePool({.cpu = 2});
  const Analysis analysis = finish(std::move(planned));
  EXPECT_EQ(analysis.trial(0).last_result.get<double>("episode_len_mean"), 3);
  EXPECT_THAT(test::text_of(analysis.dir(0) / "simulator.log"), HasSubstr("stepped"));
}

TEST_F(Python, ActionsLieInTheSpaceAndWholeNumbersAreRounded) {
  const auto echo = [](const char* type, double low, double high, float action) {
    Game game("own_environments.Echo", {{"low", low}, {"high", high}, {"dtype", type}});
    game.step(action);
    return game.seen;
  };
  // As a float, 0.3 is a little more than as a double.
  EXPECT_THAT(echo("float64", -0.3, 0.3, 0.3F), ElementsAre(1, 0.3F));
  EXPECT_THAT(echo("float64", -0.3, 0.3, -0.3F), ElementsAre(1, -0.3F));
  EXPECT_THAT(echo("float64", -0.3, 0.3, 2), ElementsAre(0, 2));
  EXPECT_THAT(echo("int8", -3, 3, 0.6F), ElementsAre(1, 1));
  EXPECT_THAT(echo("int64", -3, 3, -1.6F), ElementsAre(1, -2));
  EXPECT_THAT(echo("uint8", 0, 255, 300), ElementsAre(1, 255));
  EXPECT_THAT(echo("int32", 0, 2'147'483'647, 2'147'483'648.0F), ElementsAre(1, 2'147'483'648.0F));
}

TEST_F(Python, ProcgenTrainsAndRestoresExactly) {
  const std::string python = test::python_named_by("RUNG_TEST_PROCGEN_PYTHON");
  if (python.empty()) {
    test::skip_for_missing_package("RUNG_TEST_PROCGEN_PYTHON names no Python with Procgen");
    return;
  }
  set("RUNG_PYTHON", python);
  const Game maze("procgen-maze-v0");
  EXPECT_EQ(maze.spec.observations.image, (ImageShape{64, 64, 3}));
  EXPECT_EQ(Game("procgen_env_wrapper", {{"env_name", "maze"}}).seen, maze.seen);
  expect_exact_restore(brief("PPO", "procgen_env_wrapper")
                           .with("env_config/distribution_mode", "easy")
                           .with("horizon", 50)
                           .with("model/conv_filters", Value::list({}))
                           .with("model/dim", 8),
                       "PPO");
}

TEST_F(Python, ABoardOfBytesLearnsAsOneOfAnyOtherType) {
  const Analysis bytes = finish(experiment(on_board(), 10));
  const Analysis signed_bytes = finish(experiment(on_board().with("env_config/dtype", "int8"), 10));
  EXPECT_EQ(weights_in(checkpoint(bytes)), weights_in(checkpoint(signed_bytes)));
  EXPECT_EQ(Policy(checkpoint(bytes)).evaluate().get<double>("episode_reward_mean"), 1);
}

TEST_F(Python, APictureIsToldByItsBounds) {
  for (const auto& [mark, is_picture] :
       {std::pair{9, false}, {127, false}, {128, true}, {255, true}}) {
    const Config config =
        on_board().with("env_config/mark", mark).with("env_config/shape", std::vector{4, 4, 3});
    EXPECT_EQ(network_in(checkpoint(finish(experiment(config, 1)))).sees_pictures(), is_picture)
        << mark;
  }
}

TEST_F(Python, ABoardThatIsAskedForAsAPictureIsScaledByItsBounds) {
  const Config config = on_board().with("frame_history", 2).with("env_config/mark", 2);
  const std::filesystem::path saved = checkpoint(finish(experiment(config, 10)));
  EXPECT_EQ(network_in(saved).frames, (Frames{.shape = {2, 2, 1}, .history = 2, .brightest = 2}));
  Policy policy(saved);
  EXPECT_EQ(policy.evaluate().get<double>("episode_reward_mean"), 1);
  EXPECT_EQ(policy.act(std::vector<float>{0, 0, 2, 0}).index(), 2);
  expect_exact_restore(config, "PPO");
}

TEST_F(Python, APolicyThatTookABoardForAPictureActsAndTrainsAsItDid) {
  test::unpack("board1", dir_.path());
  const std::filesystem::path old = dir_.path() / "checkpoint";
  const Result played = Policy(old).evaluate({.episodes = 200, .seed = 1, .explore = true});
  EXPECT_NEAR(played.get<double>("episode_reward_mean"), 0.315, 1e-9);
  Experiment planned = experiment(on_board(), 11);
  planned.checkpoints.restore = old;
  const Analysis carried_on = finish(std::move(planned));
  EXPECT_THAT(carried_on.warnings(), testing::IsEmpty());
  const Analysis staged = finish(experiment(on_board().with("previous_stage", old.string()), 1));
  for (const Analysis* next : {&carried_on, &staged}) {
    EXPECT_EQ(network_in(checkpoint(*next)).frames, (Frames{.shape = {2, 2, 1}, .history = 4}));
  }
}

TEST_F(Python, EachCopyIsToldWhereItStandsAsInRllib) {
  const auto told = [&](const std::string& algorithm, int workers) {
    const Config config = brief(algorithm, "own_environments:Placed")
                              .with("env_config/given", 1)
                              .with("num_workers", workers)
                              .with("num_envs_per_worker", 2);
    std::istringstream log(
        test::text_of(finish(experiment(config, 1, algorithm)).dir(0) / "simulator.log"));
    std::vector<std::string> lines;
    for (std::string line; std::getline(log, line);) {
      lines.push_back(line);
    }
    return lines;
  };
  EXPECT_THAT(told("PPO", 0), ElementsAre("worker 0 of 0, copy 0", "worker 0 of 0, copy 1"));
  for (const char* algorithm : {"PPO", "A3C"}) {
    EXPECT_THAT(told(algorithm, 2), ElementsAre("worker 1 of 2, copy 0", "worker 1 of 2, copy 1",
                                                "worker 2 of 2, copy 0", "worker 2 of 2, copy 1"));
  }
}

TEST_F(Python, SaysWhatIsMissingOrMistyped) {
  EXPECT_REFUSED("did you mean 'HalfCheetah-v", Game("HalfCheeta-v5"));
  EXPECT_REFUSED("did you mean 'Catch-v0'", Game("Cacth-v0"));
  EXPECT_REFUSED("env_config/lenght", Game("own_environments:Counter", {{"lenght", 2}}));
  EXPECT_REFUSED("env_config/typo", Game("HalfCheetah", {{"typo", 2}}));
  EXPECT_REFUSED("neither has nor registers 'Conter'", Game("own_environments:Conter"));
  EXPECT_REFUSED("pip install procgen", Game("procgen-coinrun-v0"));
  EXPECT_REFUSED("no module 'absent'", Game("absent:Class"));
  EXPECT_REFUSED("no module 'absent.inner'", Game("absent.inner.Class"));
  set("RUNG_PYTHON", "/absent/python");
  EXPECT_REFUSED("RUNG_PYTHON", Game("HalfCheetah"));
  set("RUNG_PYTHON", "");
  set("XDG_CACHE_HOME", dir_.path());
  set("PATH", std::filesystem::path(python_).parent_path());
  EXPECT_EQ(Game("own_environments:Old").seen.size(), 1);
}

TEST_F(Python, APythonWithoutNumPyIsBlamedOnlyIfThereIsNoOther) {
  const auto put_python = [&](const std::filesystem::path& dir, const char* flags) {
    std::filesystem::create_directories(dir);
    std::ofstream(dir / "python") << "#!/bin/sh\nexec '" << python_ << "' " << flags << " \"$@\"\n";
    std::filesystem::permissions(dir / "python", std::filesystem::perms::owner_all);
  };
  put_python(dir_.path(), "-S");
  std::filesystem::create_symlink("python", dir_.path() / "python3");
  set("RUNG_PYTHON", "");
  set("XDG_CACHE_HOME", dir_.path());
  set("PATH", dir_.path());
  EXPECT_REFUSED("with NumPy", Game("absent.Class"));
  put_python(dir_.path() / "rung/simulators/bin", "");
  EXPECT_THAT([] { Game("absent.Class"); },
              testing::ThrowsMessage<InputError>(
                  testing::AllOf(HasSubstr("finds no module 'absent'"),
                                 testing::Not(testing::ContainsRegex("NumPy|did you mean")))));
}

TEST_F(Python, AFaultFailsTheAttemptWithItsTracebackAndTheTrialRetries) {
  for (const auto& [fault, words] :
       {std::pair{"divide", "ZeroDivisionError: division by zero\nTraceback"},
        {"crash", "SIGSEGV"},
        {"hang", "env_timeout_s"}}) {
    const std::string name = fault;
    const auto lit = [&](double seconds) {
      dir_.write("fuse", "");
      const Value settings{{"fault", name}, {"fuse", (dir_.path() / "fuse").string()}};
      return experiment(brief("PPO", "own_environments:Faulty")
                            .with("env_config", settings)
                            .with("env_timeout_s", seconds),
                        1);
    };
    std::string failure;
    const auto recovers = [&](double seconds) {
      failure = failure_of(lit(seconds));
      Experiment retried = lit(seconds);
      retried.failures.max_failures = 1;
      const TrialInfo trial = run(retried).trial(0);
      return failure.find("in " + name) != std::string::npos &&
             trial.status == TrialStatus::Terminated && trial.last_result.attempt() == 2;
    };
    EXPECT_TRUE(name == "hang" ? test::holds_with_enough_time(1, recovers)
                               : recovers(std::chrono::duration<double>(test::patience).count()))
        << name;
    EXPECT_THAT(failure, HasSubstr(words));
  }
}

TEST_F(Python, PackedColumnsPassBothWays) {
  const auto lines = test::lines_from(
      python_, "rl_simulators/packed_arrays.py",
      {pack_array(std::vector<std::uint8_t>{1, 2, 3, 4}, std::vector<std::size_t>{2, 1, 2})});
  ASSERT_EQ(lines.size(), 17);
  EXPECT_EQ(lines[0], "uint8 [[[1, 2]], [[3, 4]]]");
  for (std::size_t i = 1; i < 16; ++i) {
    EXPECT_THAT(unpack_array(lines[i]), ElementsAre(0, 1, 2, 3, 4, 5)) << i;
  }
  EXPECT_REFUSED("not a pickled array", unpack_array(lines[16]));
}

}  // namespace
}  // namespace rung::rl::detail::rig
