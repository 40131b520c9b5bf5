#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "spec/documents.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

TEST(SpaceReader, AgreesWithTheLibraryOnEveryForm) {
  for (const char* text : {
           "{}",
           "{a: 1, b/c: [x, {d: ~}], b: {e: {}}}",
           "a: [{grid_search: [1, 2]}, {b: {grid_search: [{c: {grid_search: [3, 4]}}, [5]]}}]",
           "{a: {choice: [x, {uniform: [0, 1]}]}, c: {randn: []}}",
           "b: {qloguniform: [1e-4, 1e-1, 5e-5]}",
           "{a: {grid_search: [x, y]}, b: {when: {path: a, in: [y], then: {grid_search: [1, 2]}}}}",
           "a: {literal: {choice: {randint: [0, 9]}}}",
           "literal: {choice: [1]}",
           "{a: {ordinal: [s, m, l], default: m}, b: {default: 0.1, loguniform: [1e-4, 1]}}",
           "a: {literal: {choice: [1, 2], default: 1}}",
       }) {
    const Space expected(read_saved(text).to_value());
    spec::Notices notices;
    const Space space = space_saved_as(text, notices);
    EXPECT_EQ(space.to_value(), expected.to_value()) << text;
    EXPECT_EQ(space.grid_size(), expected.grid_size()) << text;
    EXPECT_THAT(notices, testing::IsEmpty()) << text;
  }
}

TEST(SpaceReader, LeavesOrdinaryMapsAlone) {
  for (const char* text : {
           "a: {layers: [64, 64]}",
           "a: {random: [1, 2]}",
           "a: {choices: 3}",
           "a: {eval: {every: 10}}",
           "a: {eval: true}",
           "a: {val: data/random.csv}",
           "a: {grid_search: false, uniform: true, when: always}",
           "choices: [a, b]",
           "a: ['yes', '010', true, 0, 0.5, 1_000_000, 1.2.3, 2024-01-31, 'None']",
       }) {
    spec::Notices notices;
    EXPECT_EQ(space_saved_as(text, notices).sample(0).to_value(), read_saved(text).to_value());
    EXPECT_THAT(notices, testing::IsEmpty()) << text;
  }
  EXPECT_EQ(space_saved_as("a: {literal: {choices: [1]}}").sample(0).get<int>("a/choices/0"), 1);
}

TEST(SpaceReader, SaysHowItReadWhatIsInDoubt) {
  for (const auto& [text, words] : std::initializer_list<Reading>{
           {"a:\n  b: True,", "tune.yaml:2: a/b: True, is read as true; remove the comma"},
           {"a: {choice: [no, x]}", "a: no is read as false"},
           {"a: None", "None is read as null"},
           {"a: 010", "010 is read as 10"},
           {"a: 2024_01_31", "is read as 20240131"},
           {"a: 123456789012345678901", "an integer has 64 bits"},
           {"a: 0,001", "0,001 is read as text; a number has no commas"},
           {"a: [1 2]", "a/0: 1 2 is read as text"},
           {"a: 1e999", "not a number that a double can hold"},
           {"a: -inf", "write .inf"},
           {"a: \u22121", "a minus sign"},
           {"a: \u201Cadam\u201D", "only straight quotes"},
           {"a: 1\u00A0", "no-break space"},
           {"a: (64, 64)", "a list needs square brackets"},
           {"a: tune.uniform(0, 1)", "to search, write a map"},
           {"a: {grid: [8, 8]}",
            "'grid' is read as an ordinary key; to search, write 'grid_search'"},
           {"a: {uniform: [0, 1], q: 0.1}", "uniform stands beside 'q'"},
       }) {
    spec::Notices notices;
    space_saved_as(text, notices);
    EXPECT_THAT(notices, testing::ElementsAre(testing::HasSubstr(std::string(words)))) << text;
  }
}

TEST(SpaceReader, NamesTheLineThePathAndTheNearestName) {
  for (
      const auto& [text, words] : std::initializer_list<Reading>{
          {"a:\n- b:\n    grid_serch: [1]",
           ":3: a/0/b: 'grid_serch' is not a known kind of parameter; did you mean 'grid_search'?"},
          {"a: {log_uniform: [1, 2]}", "did you mean 'loguniform'?"},
          {"a: {Choice: [1, 2]}", "did you mean 'choice'?"},
          {"a: {tune.qrandint: [1, 2]}", "did you mean 'qrandint'?"},
          {"a: {choices: [1, 2]}", "write {literal: {choices: ...}}"},
          {"a: {if: {path: b, in: [1], then: 2}}", "did you mean 'when'?"},
          {"a: {evl: spec.config.b}", "did you mean 'eval'?"},
          {"a:\n  b: 1\n  grid_search: [1]", ":3: a: grid_search stands beside 'b'"},
          {"a: {when: {path: b, in: [1]}, then: 2}", "when stands beside 'then'"},
          {"a:\n  grid_search: []", ":2: a: grid_search has no options"},
          {"a:\n  grid_search: 1, 2", R"(:2: a: grid_search takes a list in brackets, not "1, 2")"},
          {"a:\n  uniform: [1]", ":2: a: the argument of uniform is [1]; it must be [low, high]"},
          {"a:\n  loguniform: [0, 1]", ":2: a: loguniform: low"},
          {"a: {randint: [0, '9']}", R"(is "9", not an integer)"},
          {"a: {computed: ~}", "can only be made with eval"},
          {"a:\n  when:\n    paht: b", ":3: a: when has no key 'paht'; did you mean 'path'?"},
          {"a: {when: {path: b, then: 1}}", "when lacks 'in'"},
          {"{b: 1, a: {when: {path: b, in: 1, then: 1}}}", "a: when: in is 1, not a list"},
          {"kind: 1\na:\n  when: {path: knid, in: [1], then: 1}",
           ":3: a: its condition is on 'knid', which is not in the space; did you mean 'kind'?"},
          {"z: 1\na: {when: {path: a, in: [1], then: 1}}", ":2: these parameters depend on each"},
          {"{a: 1, a/b: 2}", "needs 'a' to be a plain map"},
          {"[1]", ":1: the config is [1], not a map"},
          {"grid_search: [{a: 1}]", "not a map from names to values or parameters"},
      }) {
    EXPECT_REFUSED(words, space_saved_as(text)) << text;
  }
}

TEST(SpaceReader, BoundsTheSpace) {
  EXPECT_REFUSED("nested more than 64 deep",
                 space_saved_as(times(70, "{a: ") + '1' + times(70, "}")));
  EXPECT_REFUSED("the paths of the config's values add up to more than the limit of 8 MiB",
                 space_saved_as("{\"" + times(10'000, "k") + "\": [" + times(1000, "1,") + "]}"));
  EXPECT_REFUSED("limit of 500 when and eval entries",
                 space_saved_as("a:\n" + times(501, "- eval: 1\n")));
}

}  // namespace
}  // namespace rung::test
