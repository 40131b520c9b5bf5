#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "spec/documents.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

Space space_with_eval(std::string_view text) {
  return space_saved_as("workers: {grid_search: [8, 16]}\nnet: {sizes: [3, 5]}\nx:\n  eval: " +
                        to_string(text));
}

void expect_forms(std::initializer_list<Reading> readings) {
  for (const auto& [text, json] : readings) {
    EXPECT_EQ(to_string(*space_with_eval(text).to_value().find("x")), json) << text;
  }
}

TEST(Eval, DoesArithmeticAsPythonDoes) {
  expect_forms({
      {"1 + 2 * 3 - (4 - 5)", "8"},
      {"[-2 ** 2, 2 ** -1, 2 ** 3 ** 2, (-2) ** 3, 0 ** 0, 1 ** 10 ** 18]",
       "[-4, 0.5, 512, -8, 1, 1]"},
      {"[7 / 2, 4 / 2, 7 // 2, -7 // 2, 7 % -2, -7 % 2, 7 // -1]", "[3.5, 2.0, 3, -4, -1, 1, -7]"},
      {"[7.5 // 2, -7.5 % 2, 1 // 0.1, 1e-3 * 1_000, True + 1]", "[3.0, 0.5, 9.0, 1.0, 2]"},
      {"[int(-2.7), round(2.5), round(3.5), round(2.675, 2), float(1), abs(-3)]",
       "[-2, 2, 4, 2.67, 1.0, 3]"},
      {"[min(2, 1.5), max([1, 3]), pow(2, 4), len([0]), math.ceil(0.1), np.log2(8)]",
       "[1.5, 3, 16, 1, 1, 3.0]"},
      {"(None, 'a', (1,), (), [64] * 2, [1, 2][-1])", R"([null, "a", [1], [], [64, 64], 2])"},
      {"[[v for v in range(v)] for v in range(3, 0, -2)]", "[[0, 1, 2], [0]]"},
  });
}

TEST(Eval, BecomesADistributionWhereOneIsEquivalent) {
  expect_forms({
      {"np.random.uniform(0, 1)", R"({"uniform": [0.0, 1.0]})"},
      {"numpy.random.uniform(low=1, high=2 * 2)", R"({"uniform": [1.0, 4.0]})"},
      {"random.uniform(3, 1)", R"({"uniform": [1.0, 3.0]})"},
      {"random.uniform(1, 1)", R"({"choice": [1.0]})"},
      {"np.random.randint(5)", R"({"randint": [0, 5]})"},
      {"np.random.randint(1, 5)", R"({"randint": [1, 5]})"},
      {"random.randint(1, 5)", R"({"randint": [1, 6]})"},
      {"random.randrange(0, 10, 5)", R"({"choice": [0, 5]})"},
      {"np.random.choice(3)", R"({"randint": [0, 3]})"},
      {"np.random.choice(['a', 'b'])", R"({"choice": ["a", "b"]})"},
      {"random.choice([2 ** v for v in range(3, 6)])", R"({"choice": [8, 16, 32]})"},
      {"np.random.normal(1, 2)", R"({"randn": [1.0, 2.0]})"},
      {"np.random.randn()", R"({"randn": [0.0, 1.0]})"},
      {"10 ** (np.random.uniform(-5, -2))", R"({"loguniform": [1e-05, 0.01]})"},
      {"0.5 ** random.uniform(1, 2)", R"({"loguniform": [0.25, 0.5]})"},
      {"np.exp(random.random())", R"({"loguniform": [1.0, 2.718281828459045]})"},
      {"2 ** np.random.randint(4, 7)", R"({"choice": [16, 32, 64]})"},
      {"2 ** np.random.randn()", R"form({"computed": "2 ** np.random.randn()"})form"},
  });
}

TEST(Eval, ComputesOtherDrawsFromTheTrialsSeed) {
  const Space space = space_with_eval("10 * random.randint(1, 2) + np.random.randint(2)");
  std::set<int> seen;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    EXPECT_EQ(space.sample(seed), space.sample(seed));
    seen.insert(space.sample(seed).get<int>("x"));
  }
  EXPECT_THAT(seen, testing::ElementsAre(10, 11, 20, 21));
}

TEST(Eval, ReadsOtherParameters) {
  const Space space = space_with_eval(
      "[4 + spec.config.workers, spec['config']['net'].sizes[0], spec.config.net.sizes[-1]]");
  EXPECT_EQ(to_string(space.grid_point(0, 0).at("x")), "[12, 3, 5]");
  EXPECT_EQ(to_string(space.grid_point(1, 0).at("x")), "[20, 3, 5]");
}

TEST(Eval, RefusesTheRestAndNamesThePath) {
  for (const auto& [text, words] : std::initializer_list<Reading>{
           {"open('f').read()",
            R"x(tune.yaml:4: x: eval "open('f').read()": 'open' is not a known)x"},
           {"np.random.unifrom(0, 1)", "the nearest is 'np.random.uniform'"},
           {"lambda spec: 1", "cannot be read from 'spec: 1' on"},
           {"1 if True else 2", "cannot be read from 'if True else 2' on"},
           {"().__class__", "cannot be read from '.__class__' on"},
           {"workers * 2", "the name 'workers' is not known"},
           {"[v for v in v]", "the name 'v' is not known"},
           {"spec.config.wrokers", R"(:4: x: eval "spec.config.wrokers": the config has no)"},
           {"spec.config.x + 1", ":4: these parameters depend on each other in a cycle"},
           {"spec.stop", "only spec.config can be read"},
           {"np.random.uniform(0, 1, 3)", "not supported with 3 arguments"},
           {"np.random.uniform(high=3)", "not supported with 'high' as argument 1"},
           {"np.random.choice([1, 2], p=[0.9, 0.1])", "not supported with 'p'"},
           {"random.choice([])", "nothing to draw from"},
           {"'a' * 2", R"("a" is not a number)"},
           {"1 % 0", "divides by zero"},
           {"np.log(0)", "'log' gives no finite number"},
           {"[1][1]", "has no item 1"},
           {"(1 +", "it ends too early"},
           {"", "it ends too early"},
       }) {
    EXPECT_REFUSED(words, space_with_eval(text)) << text;
  }
}

TEST(Eval, BoundsItsWork) {
  EXPECT_REFUSED("past 64 bits", space_with_eval("9 ** 9 ** 9"));
  EXPECT_REFUSED("past 64 bits", space_with_eval("(-9223372036854775807 - 1) // -1"));
  EXPECT_REFUSED("limit of 10000 items", space_with_eval("random.choice(range(10 ** 12))"));
  EXPECT_REFUSED("at most 10000 items", space_with_eval("[0] * 10 ** 12"));
  EXPECT_REFUSED("limit of 10000 steps",
                 space_with_eval("[[a for b in range(999)] for a in range(999)]"));
  EXPECT_REFUSED("nested more than 32 deep",
                 space_with_eval(times(900, "(") + '1' + times(900, ")")));
  EXPECT_REFUSED("nested more than 32 deep", space_with_eval(times(900, "-") + '1'));
  EXPECT_REFUSED("limit of 2000 bytes", space_with_eval(times(1000, "1+") + '1'));
  EXPECT_EQ(space_with_eval(times(999, "1+") + '1').sample(0).get<int>("x"), 1000);
}

}  // namespace
}  // namespace rung::test
