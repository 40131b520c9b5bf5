#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>

#include "cli/spec/limits.hpp"
#include "spec/documents.hpp"
#include "support/refusal.hpp"

namespace rung::test {
namespace {

using namespace std::string_view_literals;

TEST(DocumentSource, MayBeAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], "a: 1\n", 5), 5);
  close(ends[1]);
  spec::Notices notices;
  EXPECT_EQ(spec::read_document("/dev/fd/" + std::to_string(ends[0]), notices).to_value(),
            (Value{{"a", 1}}));
  close(ends[0]);
}

TEST(DocumentSource, MustBeReadableText) {
  const ScratchDir dir;
  spec::Notices notices;
  EXPECT_REFUSED("cannot be read: Is a directory", spec::read_document(dir.path(), notices));
  EXPECT_REFUSED("absent.yaml: cannot be read: No such file",
                 spec::read_document(dir.path() / "absent.yaml", notices));
  for (const auto& [bytes, words] : std::initializer_list<Reading>{
           {"a: 1\r\nb: caf\xE9\r\n", ":2: there are bytes that are not UTF-8"},
           {"a: 1\nb: \xEF\xBF", ":2: there are bytes that are not UTF-8"},
           {"a: 1\n\x04z: 2", ":2: there is a control character (code 4)"},
           {"a\0:\0"sv, ":1: there is a control character (code 0)"},
           {"\xE9t\xE9: 1\n", ":1: there are bytes that are not UTF-8; save it as UTF-8"},
           {"\xFF\xFE\0\xDCx\0"sv, ":1: there are bytes that are not UTF-8; save it as UTF-8"},
       }) {
    EXPECT_REFUSED(words, read_saved(bytes)) << words;
  }
}

TEST(DocumentLimits, BoundTheSize) {
  spec::Notices notices;
  EXPECT_REFUSED("larger than the limit of 1 MiB", spec::read_document("/dev/zero", notices));
  EXPECT_REFUSED("limit of 100000 keys and values",
                 read_saved('[' + times(spec::max_values, "1,") + ']', "tune.json"));
}

TEST(DocumentLimits, BoundTheNesting) {
  const auto nested = [](std::size_t depth) { return times(depth, "[") + times(depth, "]"); };
  for (const char* name : {"tune.yaml", "tune.json"}) {
    EXPECT_EQ(read_saved(nested(100), name).kind, Value::Kind::List);
    EXPECT_REFUSED("nested more than 100 deep", read_saved(nested(101), name));
    EXPECT_REFUSED("nested", read_saved(times(spec::max_values + 1, "["), name));
  }
  EXPECT_REFUSED("nested more than 100 deep", read_saved(times(5000, "- ")));
  EXPECT_REFUSED(
      ":2: lists and maps are nested more than 100 deep",
      read_saved("a: &a " + nested(60) + "\nb: " + times(60, "[") + "*a" + times(60, "]")));
}

TEST(DocumentLimits, BoundWhatAliasesExpandTo) {
  std::string laughs = "- &0 ha\n";
  for (int level = 1; level < 12; ++level) {
    laughs += "- &" + std::to_string(level) + " [" +
              times(9, '*' + std::to_string(level - 1) + ", ") + "]\n";
  }
  EXPECT_REFUSED(":7: aliases expand to more than the limit of 100000 keys", read_saved(laughs));
  EXPECT_REFUSED("aliases expand to more than the limit of 8 MiB of text",
                 read_saved("- &a " + times(20'000, "x") + '\n' + times(500, "- *a\n")));
}

TEST(DocumentLimits, BoundTheNotices) {
  spec::Notices notices;
  read_saved(times(500, "a: 1\n"), notices);
  ASSERT_EQ(notices.size(), 101);
  EXPECT_THAT(notices.back(), testing::EndsWith("further notices are left out"));
}

}  // namespace
}  // namespace rung::test
