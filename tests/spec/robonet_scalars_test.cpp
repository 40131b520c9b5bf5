#include <gtest/gtest.h>

#include <cstdlib>

#include "spec/documents.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

spec::Item expanded_with(const std::string& variable_value, std::string_view text) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the test has one thread.
  setenv("RUNG_TEST_VARIABLE", variable_value.c_str(), 1);
  spec::Notices notices;
  spec::Item document = read_saved(text);
  spec::expand_robonet_scalars(document, notices);
  return document;
}

TEST(RoboNetScalars, ExpandOnlyWithoutQuotes) {
  for (const auto& [text, json] : std::initializer_list<Reading>{
           {R"(- a: search/grid([1e-4, "x", ["y"]]))",
            R"([{"a": {"grid_search": [1e-04, "x", ["y"]]}}])"},
           {"a: ${RUNG_TEST_VARIABLE}/x/${RUNG_TEST_VARIABLE}", R"({"a": "/data/x//data"})"},
           {"['search/grid([1])', \"${RUNG_TEST_VARIABLE}\", $HOME]",
            R"json(["search/grid([1])", "${RUNG_TEST_VARIABLE}", "$HOME"])json"},
       }) {
    EXPECT_EQ(to_string(expanded_with("/data", text).to_value()), json);
  }
  EXPECT_EQ(expanded_with("", "\na: search/grid([1])")
                .find("a")
                ->find("grid_search")
                ->items[0]
                .place.line,
            2);
}

TEST(RoboNetScalars, KeepAVariablesValueAsText) {
  for (const char* value : {"", "1", "search/grid([1])", "${HOME}", "{a: 1}"}) {
    EXPECT_EQ(expanded_with(value, "a: ${RUNG_TEST_VARIABLE}").to_value(), (Value{{"a", value}}));
  }
}

TEST(RoboNetScalars, NameWhatIsWrong) {
  for (const auto& [text, words] : std::initializer_list<Reading>{
           {"a:\n- ${RUNG_TEST_UNSET}/x",
            ":2: the environment variable 'RUNG_TEST_UNSET' is not set"},
           {"a: ${RUNG_TEST_VARIABLE/x", "'${' lacks its '}'"},
           {"a: search/grid(1, 2)", ":1: search/grid takes a JSON list"},
           {"a: search/grid([1, 2]", ":1: search/grid takes a JSON list"},
           {"a: search/grid([1, 2)", ":1: search/grid: this is neither JSON nor YAML"},
       }) {
    EXPECT_REFUSED(words, expanded_with("", text)) << text;
  }
  EXPECT_REFUSED("limit of 8 MiB",
                 expanded_with(times(10'000, "x"), times(1000, "- ${RUNG_TEST_VARIABLE}\n")));
}

}  // namespace
}  // namespace rung::test
