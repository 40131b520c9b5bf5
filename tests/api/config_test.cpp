#include "rung/config.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/config_access.hpp"
#include "core/base/paths.hpp"
#include "support/refusal.hpp"

namespace rung {
namespace {

TEST(Config, ASlashMeansNesting) {
  const Config nested = {{"optimizer", {{"lr", 0.1}, {"name", "sgd"}}}};
  EXPECT_EQ(nested, (Config{{"optimizer/lr", 0.1}, {"optimizer/name", "sgd"}}));
  EXPECT_EQ(nested, (Config{{"optimizer/lr", 0.1}, {"optimizer", {{"name", "sgd"}}}}));
  EXPECT_EQ(nested.get<double>("optimizer/lr"), 0.1);
  EXPECT_EQ((Config{{"list", Value::list({{{"a/b", 1}}})}}.get<int>("list/0/a/b")), 1);
}

TEST(Config, AKeyWithAnEmptyPartIsAPlainName) {
  const Config config = {{"/data/raw", 1}, {"a//b", 2}};
  EXPECT_EQ(to_string(config.to_value()), R"({"/data/raw": 1, "a//b": 2})");
  EXPECT_EQ(config.get<int>("/data/raw"), 1);
}

TEST(Config, RefusesKeysThatCollide) {
  EXPECT_REFUSED("'a/b' is given twice", Config{{"a/b", 1}, {"a", {{"b", 2}}}});
  EXPECT_REFUSED("cannot set 'a/b'", Config{{"a", 1}, {"a/b", 2}});
  EXPECT_REFUSED("a config is 3, not a map", Config(Value(3)));
}

TEST(Config, NestsAtMost64Deep) {
  std::string path = "a";
  for (int depth = 1; depth < 64; ++depth) {
    path += "/a";
  }
  const Config deepest = {{path, 1}};
  EXPECT_EQ(deepest.get<int>(path), 1);
  EXPECT_REFUSED("nested too deeply", Config{{path + "/a", 1}});
  EXPECT_REFUSED("more than 64 deep", Config{{"b", deepest.to_value()}});
}

TEST(Config, AMissingPathNamesTheNearest) {
  const Config config = {{"optimizer/lr", 0.1}, {"width", 8.5}};
  EXPECT_REFUSED("no 'widht'; did you mean 'width'? Known parameters: optimizer/lr, width",
                 config.get<int>("widht"));
  EXPECT_REFUSED("there are no parameters", Config().at("lr"));
  EXPECT_REFUSED("width is 8.5, not an integer", config.get<int>("width"));
}

TEST(Config, FallsBackOnlyForMissingAndNull) {
  const Config config = {{"unset", nullptr}, {"name", "sgd"}};
  EXPECT_EQ(config.get_or("missing", 3), 3);
  EXPECT_EQ(config.get_or("unset", 3), 3);
  EXPECT_EQ(config.get_or("name", "adam"), "sgd");
  EXPECT_TRUE(config.contains("unset"));
  EXPECT_REFUSED("not an integer", config.get_or("name", 3));
}

TEST(Config, WithLeavesTheOriginalAlone) {
  const Config original = {{"a", 1}};
  EXPECT_EQ(original.with("b", {{"c/d", 2}}), (Config{{"a", 1}, {"b/c/d", 2}}));
  EXPECT_EQ(original, (Config{{"a", 1}}));
  EXPECT_EQ(Config().with("a", 1), original);
  EXPECT_EQ(Config(), Config(Value::map()));
}

TEST(Config, ReadingIsObservedButPrintingIsNot) {
  struct Reads final : detail::ReadObserver {
    void on_read(std::string_view path) override { paths.emplace_back(path); }
    std::vector<std::string> paths;
  };
  const auto reads = std::make_shared<Reads>();
  const Config config = detail::ConfigAccess::observed({{"a", 1}, {"b", 2}}, reads);
  EXPECT_EQ(testing::PrintToString(config), R"({"a": 1, "b": 2})");
  config.get<int>("a");
  config.with("a", 3).get_or("b", 0);
  config.to_value();
  EXPECT_EQ(reads->paths, (std::vector<std::string>{"a", "b", ""}));
}

TEST(Paths, OverlapOnlyAtWholeParts) {
  EXPECT_TRUE(detail::paths_overlap("a", "a"));
  EXPECT_TRUE(detail::paths_overlap("a/b", "a"));
  EXPECT_TRUE(detail::paths_overlap("", "a"));
  EXPECT_FALSE(detail::paths_overlap("a", "ab"));
  EXPECT_FALSE(detail::paths_overlap("a/b", "a/c"));
}

TEST(Paths, LeavesStopAtListsAndEmptyMaps) {
  const Value value = {{"a", {{"b", Value::list({1})}, {"c", Value::map()}}}, {"d", 1}};
  EXPECT_EQ(detail::leaf_paths(value), (std::vector<std::string>{"a/b", "a/c", "d"}));
}

TEST(Paths, ThoseThatOverlapAreFoundAmongSortedOnes) {
  const std::vector<std::string> sorted{"a", "a.b", "a/b", "a/b/c", "a/bc", "a0", "ab", "b/a"};
  for (const std::string_view path : {"", "a", "a/b", "a/b/c/d", "a/", "ab", "b", "c"}) {
    std::vector<std::string> expected = sorted;
    std::erase_if(expected, [&](const auto& each) { return !detail::paths_overlap(path, each); });
    std::vector<std::string> found;
    detail::visit_overlapping(sorted, path, [&](std::size_t at) { found.push_back(sorted[at]); });
    EXPECT_EQ(found, expected) << path;
  }
}

}  // namespace
}  // namespace rung
