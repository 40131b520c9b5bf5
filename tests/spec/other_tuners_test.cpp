#include <gmock/gmock.h>

#include "cli/spec/experiment_file.hpp"
#include "spec/documents.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

void read_as_experiments(std::string_view text) {
  spec::Notices notices;
  spec::experiments_in(read_saved(text), notices);
}

TEST(OtherTuners, ARangeIsRefusedWithASpellingThatRungReads) {
  for (const Reading& reading : std::initializer_list<Reading>{
           {"{_type: choice, _value: [1, a]}", R"({choice: [1, "a"]})"},
           {"{_type: choice, _value: [{_name: a, w: {_type: randint, _value: [1, 9]}}]}",
            R"({choice: [{_name: "a", w: {randint: [1, 9]}}]})"},
           {"{_type: loguniform, _value: [0.001, 0.1]}", "{loguniform: [0.001, 0.1]}"},
           {"{_type: quniform, _value: [1, 10, 2.5]}", "{quniform: [2.5, 10, 2.5]}"},
           {"{_type: qnormal, _value: [0, 2, 1]}", "{qrandn: [0, 2, 1]}"},
           {"{_type: lognormal, _value: [0, 2]}", R"~({eval: "np.exp(np.random.normal(0, 2))"})~"},
           {"{values: [16, 32]}", "{choice: [16, 32]}"},
           {"{min: 1, max: 5}", "{randint: [1, 6]}"},
           {"{min: '1e-1', max: 1}", "{uniform: [0.1, 1]}"},
           {"{min: 0, max: 0.5}", "{uniform: [0, 0.5]}"},
           {"{distribution: uniform, min: 1, max: 5}", "{uniform: [1, 5]}"},
           {"{distribution: int_uniform, min: 1, max: 5}", "{randint: [1, 6]}"},
           {"{distribution: log_uniform_values, min: 0.01, max: 1}", "{loguniform: [0.01, 1]}"},
           {"{distribution: log_uniform, min: 0, max: 1}", "{loguniform: [1, 2.71828182846]}"},
           {"{distribution: inv_log_uniform, min: -1, max: 0}", "{loguniform: [1, 2.71828182846]}"},
           {"{distribution: q_log_uniform_values, min: 30, max: 256, q: 8}",
            "{qlograndint: [32, 256, 8]}"},
           {"{distribution: normal, sigma: 2}", "{randn: [0, 2]}"},
           {"{distribution: q_log_normal, mu: 1, q: 2}",
            R"~({eval: "2 * round(np.exp(np.random.normal(1, 1)) / 2)"})~"},
           {"interval(0.1, 0.9)", "{uniform: [0.1, 0.9]}"},
           {"'tag(log, interval(0.001,1))'", "{loguniform: [0.001, 1]}"},
           {"int(interval(start=1, end=5))", "{randint: [1, 6]}"},
           {"choice(a, 'b,c', 3, [1, 2], true)", R"({choice: ["a", "b,c", 3, [1, 2], true]})"},
           {"range(5)", "{randint: [0, 5]}"},
           {"range(0, 10, step=2)", "{qrandint: [0, 8, 2]}"},
           {"range(1, 8, 3)", "{choice: [1, 4, 7]}"},
           {"range(0, 0.4, 0.1)", "{quniform: [0, 0.3, 0.1]}"},
           {"range(1, 1000, 2)", R"~({eval: "1 + 2 * np.random.randint(500)"})~"},
           {"{type: float, low: 0.1, high: 1, log: true}", "{loguniform: [0.1, 1]}"},
           {"{type: int, low: 2, high: 8, step: 2}", "{qrandint: [2, 8, 2]}"},
           {"{type: range, bounds: [1, 5]}", "{randint: [1, 6]}"},
           {"{lower: 0.001, upper: 1, log: true}", "{loguniform: [0.001, 1]}"},
           {"{lower: 0, upper: 1, init: 0.5, step: 0.1}", "{uniform: [0, 1]}"},
           {"{lower: 4, upper: 16, integer: true}", "{randint: [4, 17]}"},
           {"'loguniform(1e-2,1)'", "{loguniform: [0.01, 1]}"},
           {"uniform(low=0, high=2, precision=3)", "{uniform: [0, 2]}"},
           {"uniform(1, 5, discrete=True)", "{randint: [1, 6]}"},
           {"randint(1, 5)", "{randint: [1, 5]}"},
           {"normal(0, 2)", "{randn: [0, 2]}"},
           {"gaussian(loc=0, scale=2, discrete=True)", "{qrandn: [0, 2, 1]}"},
           {"choices(['a', 'b'], default_value='a')", R"({choice: ["a", "b"]})"},
           {"choices(1, 2)", "{choice: [1, 2]}"},
       }) {
    const std::string spelling(reading.expected);
    EXPECT_REFUSED("rung's spelling is " + spelling,
                   space_saved_as("p: " + std::string(reading.text)));
    const Space space = space_saved_as("p: " + spelling);
    EXPECT_NE(space.to_value(), space.sample(0).to_value()) << spelling;
  }
}

TEST(OtherTuners, ASpellingSaysWhatItLoses) {
  const std::string weighted = "{values: [1, 2], probabilities: [0.9, 0.1]}";
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {weighted, "{choice: [1, 2]}, which drops the weights"},
           {"{_type: quniform, _value: [2, 10, 5]}", "[5, 10, 5]}, which never gives 2, unlike"},
           {"{_type: qloguniform, _value: [2, 14, 5]}", "never gives 2 or 14,"},
           {"{_type: choice, _value: [{a: {_type: quniform, _value: [2, 10, 5]}}]}",
            "never gives 2,"},
           {"{distribution: q_uniform, min: 2, max: 10, q: 5}", "never gives 0,"},
           {"{_type: quniform, _value: [3, 12, 5]}", "{quniform: [5, 10, 5]}. "},
           {"{_type: quniform, _value: [0.3, 0.9, 0.1]}", "{quniform: [0.3, 0.9, 0.1]}. "},
       }) {
    const std::string file = "p: " + text;
    EXPECT_REFUSED(words, space_saved_as(file));
  }
  EXPECT_REFUSED("a: {choice: [1, 2]}  # This drops the weights",
                 read_as_experiments("method: random\nparameters:\n  a: " + weighted));
}

TEST(OtherTuners, ARangeThatRungLacksIsRefusedToo) {
  for (const std::string text :
       {"fidelity(1, 100)", "uniform(0, 1, shape=3)", "\"choices({'a': 0.9, 'b': 0.1})\"",
        "{init: 0.02, step: 2, log: true}"}) {
    EXPECT_REFUSED("has none like it", space_saved_as("p: " + text));
  }
}

TEST(OtherTuners, ARangeIsFoundWhereverItIs) {
  EXPECT_REFUSED("tune.yaml:2: a/b/0: this is a range as Weights & Biases writes it",
                 space_saved_as("a:\n  b: [{values: [1]}]"));
  EXPECT_REFUSED("as NNI writes it", space_saved_as("a: {choice: [{_type: x, _value: 1}]}"));
  EXPECT_REFUSED("has none like it", space_saved_as("a: {distribution: beta, a: 1, b: 2}"));
  // YAML splits these at the comma.
  EXPECT_REFUSED("{uniform: [0.1, 0.9]}", space_saved_as("{a: 1, p: interval(0.1, 0.9)}"));
  EXPECT_REFUSED("{choice: [1, 2, 3]}", space_saved_as("p: [8, choice(1,2,3)]"));
}

TEST(OtherTuners, ConstantsThatOnlyResembleARangeStay) {
  for (const char* text : {
           "{min: 0, max: 1}",
           "a: {min: 0, max: 1, mode: clip}",
           "a: {min: low, max: high}",
           "a: {values: 3}",
           "a: {lower: true, upper: false}",
           "a: {lower: 0, upper: 1, mode: clip}",
           "a: {init: 0, step: 1}",
           "a: {init: xavier, log: true}",
           "a: [uniform, 'uniform(a, b)', 'normal(0)']",
           "a: {distribution: normal}",
           "a: {distribution: laplace, sigma: 1}",
           "a: {type: float, bits: 16}",
           "a: ['range(n)', 'int(3)', 'choice of (two)', 'interval(', 'f(1, 2)']",
       }) {
    EXPECT_EQ(space_saved_as(text).sample(0).to_value(), read_saved(text).to_value());
  }
  EXPECT_EQ(
      space_saved_as("a: {distribution: normal, sigma: {uniform: [0, 1]}}").dimensions().size(), 1);
  EXPECT_EQ(space_saved_as("a: {literal: {min: 0, max: 1}}\nb: {literal: range(3)}").sample(0),
            (Config{{"a/min", 0}, {"a/max", 1}, {"b", "range(3)"}}));
}

TEST(OtherTuners, AWholeFileIsRefusedWithItsParametersRespelt) {
  const std::string sweep =
      "program: t.py\ncommand: [python, t.py]\nparameters:\n  a: {values: [1, 2]}\n"
      "  b: {value: 3}\n  c: {parameters: {d: {min: 0.5, max: 1}}}\n";
  const std::string nni = "{lr: {_type: uniform, _value: [0, 1]}}";
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {sweep, "a sweep of Weights & Biases"},
           {sweep, "config:\n  a: {choice: [1, 2]}\n  b: 3\n  c: {d: {uniform: [0.5, 1]}}"},
           {sweep + "method: grid", "a: {grid_search: [1, 2]}"},
           {nni, "a search space of NNI"},
           {nni, "lr: {uniform: [0, 1]}"},
           {"tuner: {name: TPE}\nsearchSpace: " + nni, "lr: {uniform: [0, 1]}"},
           {"trialCommand: python t.py\nsearchSpaceFile: s.json", "an experiment of NNI"},
           {"defaults: [_self_]\nlr: 0.1", "a config of Hydra"},
           {"hydra:\n sweeper:\n  params:\n   x: range(1, 4)\n   y: a,b",
            "x: {randint: [1, 4]}\n  y: {choice: [\"a\", \"b\"]}"},
       }) {
    const std::string& file = text;
    EXPECT_REFUSED(words, read_as_experiments(file));
  }
  EXPECT_NO_THROW(read_as_experiments("hydra: {run: A}\nparameters: {run: A}\ndefaults: {run: A}"));
}

}  // namespace
}  // namespace rung::test
