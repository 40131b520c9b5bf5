#include "core/text/strings.hpp"

#include <gtest/gtest.h>

#include <ctime>
#include <exception>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

TEST(Strings, ReplacesEachByteOfBadUtf8) {
  EXPECT_EQ(valid_utf8("aé€😀"), "aé€😀");
  EXPECT_EQ(valid_utf8("\xC3z"), "\uFFFDz");
  EXPECT_EQ(valid_utf8("\xE2\x82"), "\uFFFD\uFFFD");
  EXPECT_EQ(valid_utf8("\xC0\x80"), "\uFFFD\uFFFD") << "an overlong form";
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD") << "a surrogate";
}

TEST(Strings, CutsBetweenCharacters) {
  EXPECT_EQ(cut("a€b", 0), "");
  EXPECT_EQ(cut("a€b", 3), "a");
  EXPECT_EQ(cut("a€b", 4), "a€");
  EXPECT_EQ(cut("a€b", 99), "a€b");
}

TEST(Strings, ShortensLongValuesForMessages) {
  EXPECT_EQ(brief("a"), R"("a")");
  EXPECT_EQ(brief(std::string(500, 'a')), '"' + std::string(119, 'a') + "...");
}

TEST(Strings, FormatsNumbers) {
  EXPECT_EQ(zero_padded(7, 5), "00007");
  EXPECT_EQ(zero_padded(123456, 5), "123456");
  EXPECT_EQ(significant(0.123456, 3), "0.123");
  EXPECT_EQ(significant(1e-7, 3), "1e-07");
}

TEST(Strings, DatesReadBackInLocalTime) {
  for (const std::time_t time : {1'700'000'000, 1'700'000'000, 1'700'000'001}) {
    std::tm parts{};
    parts.tm_isdst = -1;
    std::istringstream(local_date(time)) >> std::get_time(&parts, "%Y-%m-%d_%H-%M-%S");
    EXPECT_EQ(std::mktime(&parts), time);
  }
}

TEST(Strings, CountsASwapAsOneEditAndIgnoresCase) {
  EXPECT_EQ(edit_distance("kitten", "sitting"), 3);
  EXPECT_EQ(edit_distance("width", "widht"), 1);
  EXPECT_EQ(edit_distance("Loss", "loss"), 0);
  EXPECT_EQ(edit_distance("", "abc"), 3);
}

TEST(Strings, FindsTheNearestName) {
  EXPECT_EQ(nearest_name("loss", {"done", "eval/loss"}), "eval/loss");
  EXPECT_EQ(nearest_name("loss", {"eval/loss", "los"}), "los");
  EXPECT_EQ(nearest_name("lr", {"momentum", "optimizer/lr", "width"}), "optimizer/lr");
  EXPECT_EQ(nearest_name("loss", {}), std::nullopt);
}

TEST(Strings, ListsAtMostFortyNames) {
  EXPECT_EQ(detail::suggest_names("los", {"done", "loss"}, "keys"),
            "did you mean 'loss'? Known keys: done, loss");
  EXPECT_TRUE(detail::suggest_names("a", std::vector<std::string>(45, "b"), "keys")
                  .ends_with("b and 5 more"));
}

TEST(Strings, DescribesAnythingThrown) {
  EXPECT_EQ(describe(std::make_exception_ptr(InputError("bad"))), "bad");
  EXPECT_EQ(describe(std::make_exception_ptr(std::range_error("bad"))), "std::range_error: bad");
  EXPECT_EQ(describe(std::make_exception_ptr(std::string("bad"))), "bad");
  EXPECT_EQ(describe(std::make_exception_ptr("bad")), "bad");
  EXPECT_EQ(describe(std::make_exception_ptr(42)), "an exception of type int");
}

}  // namespace
}  // namespace rung::detail
