#include "executors/programs/command_check.hpp"
#include "process/program_rig.hpp"
#include "rung/registry.hpp"
#include "rung/schedulers/population_based_training.hpp"
#include "support/refusal.hpp"

namespace rung::rig {
namespace {

using Words = std::vector<std::string>;

Experiment with_optimizers() {
  return {.space = {{"o", grid({"adam", "sgd"})},
                    {"lr", 0.5},
                    {"batch_size", 8},
                    {"point", 1},
                    {"epochs", 3},
                    {"layers", list({8, 4})},
                    {"m", when("o", {"sgd"}, 0.9)},
                    {"n", when("o", {"sgd"}, choice({"--nesterov"}))},
                    {"net", grid({{{"depth", 2}}, {{"gates", 3}}})}}};
}

/// The arguments for adam and the first net, with the others' placeholders still in them.
Words left_of(Words arguments) {
  const Experiment experiment = with_optimizers();
  arguments.insert(arguments.begin(), "train");
  Words left = detail::without_inactive_arguments(arguments,
                                                  detail::check_placeholders(arguments, experiment),
                                                  experiment.space.grid_point(0, 0).to_value());
  left.erase(left.begin());
  return left;
}

TEST(InactiveArguments, AreLeftOutWithTheirFlags) {
  const std::vector<std::pair<Words, Words>> cases = {
      {{"--momentum", "{m}", "--lr", "{lr}"}, {"--lr", "{lr}"}},
      {{"-m", "{m}", "data"}, {"data"}},
      {{"--fast", "--momentum={m}", "-m{m}"}, {"--fast"}},
      {{"--fast", "momentum={m}", "lr={lr}"}, {"--fast", "lr={lr}"}},
      {{"-v", "+momentum={m}"}, {"-v"}},
      {{"--lr={lr}", "{m}", "--", "{m}", "-1", "{m}"}, {"--lr={lr}", "--", "-1"}},
      {{"--gates", "{net/gates}", "--depth", "{net/depth}"}, {"--depth", "{net/depth}"}},
      {{"--pair", "{m}", "{m}", "--both={m},{m}"}, {}},
      {{"--momentum", "{m}", "data.csv"}, {"data.csv"}},
      {{"--momentum", "{m}", "{o}"}, {"{o}"}},
      {{"--gates", "{net/gates}", "{lr}"}, {"{lr}"}},
      {{"--momentum={m}", "{lr}", "{n}", "{lr}"}, {"{lr}", "{lr}"}},
      {{"-Wall", "{n}"}, {"-Wall"}},
      {{"awk", "-v", "m={m}", "BEGIN { a = 1 }"}, {"awk", "BEGIN { a = 1 }"}},
      {{"--with", "a=1", "--with", "m={m}"}, {"--with", "a=1"}},
      {{"--set", "m={m}", "k={m}"}, {}},
      {{"--set", "m={m}", "lr={lr}"}, {"--set", "lr={lr}"}},
      {{"-c", "fit --m {m} --lr {lr} --k={m}; ls"}, {"-c", "fit   --lr {lr} ; ls"}},
  };
  for (const auto& [given, left] : cases) {
    EXPECT_EQ(left_of(given), left);
  }
}

TEST(InactiveArguments, AreRefusedWhereSomethingElseWouldBeLost) {
  for (const char* argument : {"--out=run_{o}_{m}", R"({"m":{m},"decay":0})", "m={m},decay=0",
                               "echo $((1 + {m}))", "fit {m}"}) {
    EXPECT_REFUSED("'{m}', which some configs lack", left_of({argument}));
  }
  EXPECT_REFUSED("cannot be left out", detail::check_placeholders({"{m}"}, with_optimizers()));
}

TEST(InactiveArguments, AreRefusedWhereTheNextValueWouldShift) {
  for (const Words& given : std::vector<Words>{{"--betas", "{m}", "{lr}"},
                                               {"--betas", "{m}", "0.999"},
                                               {"--betas", "{m}", "{m}", "{lr}"},
                                               {"--betas", "{lr}", "{m}", "{lr}"},
                                               {"{m}", "{lr}"},
                                               {"-c", "fit --betas {m} {lr}"}}) {
    EXPECT_REFUSED("would lose its flag or its place", left_of(given)) << given.back();
  }
  const Value config{{"tag2", "b"}};
  EXPECT_REFUSED("before '{tag2}'",
                 detail::without_inactive_arguments({"p", "--tags", "{tag1}", "{tag2}"},
                                                    {.paths = {"tag1"}}, config));
}

TEST(NearMisses, AreRefusedWithTheLikelyKey) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--rate={lrr}"}, "lr"},
      {{"{LR}"}, "lr"},
      {{"{rl}"}, "lr"},
      {{"{ lr }"}, "lr"},
      {{"{lr:.3f}"}, "lr"},
      {{"{lr!r}"}, "lr"},
      {{"{lr:>5}"}, "lr"},
      {{"{lr!s:*^9}"}, "lr"},
      {{"{lr=}"}, "lr"},
      {{"--rate={lr:.2%}"}, "lr"},
      {{"out/{epochs:03}"}, "epochs"},
      {{"-c", "fit --rate {lr:+.1E}"}, "lr"},
      {{"{config.lr}"}, "lr"},
      {{"--lr", "{learning_rate}"}, "lr"},
      {{"out/{epoch}/log"}, "epochs"},
      {{"{batch-size}"}, "batch_size"},
      {{"{bacth_sze}"}, "batch_size"},
      {{"{depth}"}, "net/depth"},
      {{"{net.depth}"}, "net/depth"},
      {{"{net/width}"}, "net/depth"},
      {{"{layers[1]}"}, "layers/1"},
      {{"{mm}"}, "m"},
      {{"awk", "-v", "lrr={lrr}", "BEGIN { print lrr }"}, "lr"},
      {{"-c", "lrr={lrr}; echo $lrr"}, "lr"},
      {{"-c", "fit --lrr {lrr} lrr={lrr}"}, "lr"},
      {{R"({"lrr": {lrr}})"}, "lr"},
  };
  for (const auto& [given, meant] : cases) {
    const Words& arguments = given;
    EXPECT_REFUSED("did you mean '{" + meant + "}'", left_of(arguments)) << given.back();
  }
}

TEST(NearMisses, IncludeAnyUnknownNameThatIsAWholeValue) {
  Experiment experiment{.space = {{"lr", 0.1}, {"momentum", 0.9}}};
  for (const Words& command : std::vector<Words>{{"p", "{x}"},
                                                 {"p", "--learning-rate", "{learning_rate}"},
                                                 {"p", "lr={rate}"},
                                                 {"p", "+opt.lr={learning_rate}"},
                                                 {"p", "-lr", "{rate}"},
                                                 {"p", "--mom={mom}"},
                                                 {"p", "--then={next}"}}) {
    EXPECT_REFUSED("names no parameter; the parameters are 'lr', 'momentum'.",
                   detail::check_placeholders(command, experiment))
        << command.back();
  }
  experiment.space = Space();
  EXPECT_REFUSED("the config is empty. A trial's seed is in RUNG_SEED",
                 detail::check_placeholders({"p", "--seed", "{seed}"}, experiment));
}

TEST(NearMisses, AreNotTheBracesOfOtherLanguages) {
  for (const Words& given : std::vector<Words>{
           {"{}", "{1}", "{a,b}", "{1..9}", "{n--}", "{unrelated}.txt", "{epoch:02d}.ckpt"},
           {R"({"lrr": 1})", "{lrr: 1}", "{print}", "{print $1}", "BEGIN{lrr=1}"},
           {"echo ${lrr} ${LR}", "%{lrr}", "{{lrr}}", R"(\ref{lrr})"},
           {"-c", "for epoch in range(3): print(f'{epoch} {epoch:.3f}')"},
           {"-c", "args = parse(); print(f'{args.lr}', '{lrr}'.format(lrr=1))"},
           {"{epoch:02d}", "+opt={lr:0.1}", "{lr:5}", "{lr: 1}", "{o:adam}", "--to={run}.ckpt"},
           {"http://host/?q={query}", "echo x={rate}", "a=1;b={rate}"},
           {"-c", "lr = 1; print(f'{lr!r} {lr:>5}')"},
           {"-c", "print('{lr!r} {lr:>5}'.format(**config))"},
           {"xargs", "-I", "{ls}", "cat", "{ls}"}}) {
    EXPECT_EQ(left_of(given), given);
  }
}

TEST(NearMisses, AreNotWhatOnlyPbtOrAComputedValueBrings) {
  Experiment experiment{
      .space = {{"lr", 0.5}, {"made", computed([](const Config&) { return Value{{"a", 1}}; })}}};
  EXPECT_REFUSED("'{lr2}'", detail::check_placeholders({"p", "{lr2}"}, experiment));
  experiment.scheduler =
      PopulationBasedTraining({.hyperparam_mutations = {{"lr2", uniform(0, 1)}}});
  EXPECT_THAT(detail::check_placeholders({"p", "{lr}_{lr2}", "{made/a}"}, experiment).paths,
              testing::ElementsAre("lr2", "made/a"));
}

TEST_F(ProgramTest, ARunLeavesOutInactiveArgumentsAndRefusesANearMiss) {
  Registry registry;
  registry.add_trainable(
      "echo", program({.command = {"sh", "-c", R"(echo "$*" >> seen)", "sh", "{o}", "-m", "{m}"}}));
  Experiment experiment = shell("");
  experiment.trainable = registry.trainable("echo");
  experiment.space = {{"o", grid({"adam", "sgd"})}, {"m", when("o", {"sgd"}, 0.9)}};
  run_anew(experiment);
  EXPECT_EQ(text_of("seen"), "adam\nsgd -m 0.9\n");

  experiment.trainable = program({.command = {"touch", "started", "{oo}"}});
  EXPECT_REFUSED("did you mean '{o}'", run_anew(experiment));
  EXPECT_FALSE(std::filesystem::exists("started"));
}

}  // namespace
}  // namespace rung::rig
