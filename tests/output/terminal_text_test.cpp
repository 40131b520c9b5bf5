#include "output/terminal/terminal_text.hpp"

#include <gtest/gtest.h>

#include "rung/random.hpp"

namespace rung::detail {
namespace {

TEST(TerminalText, SpellsOutWhatWouldControlTheTerminal) {
  EXPECT_EQ(printable("a\x1b[2J\r\n\t\x7f"), R"(a\x1b[2J\x0d\n\t\x7f)");
  EXPECT_EQ(printable("\u009b\u2028"), R"(\x9b\u2028)");
  EXPECT_EQ(printable("損失 é \x9b"), "損失 é \uFFFD");
}

TEST(TerminalText, CountsColumnsNotBytes) {
  EXPECT_EQ(display_width("loss"), 4);
  EXPECT_EQ(display_width("損失"), 4);
  EXPECT_EQ(display_width("λe\u0301"), 2);
  EXPECT_EQ(display_width("🚀"), 2);
}

TEST(TerminalText, ClipsAtTheEndOrInTheMiddle) {
  EXPECT_EQ(clip_end("abcdefgh", 8), "abcdefgh");
  EXPECT_EQ(clip_end("abcdefgh", 7), "abcd...");
  EXPECT_EQ(clip_end("abcdefgh", 2), "ab");
  EXPECT_EQ(clip_end("損失損失", 6), "損...");
  EXPECT_EQ(clip_middle("abcdefghij", 8), "ab...hij");
}

TEST(TerminalText, ClipsAnyBytesToValidTextOfTheWidth) {
  Random random(3);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes;
    while (random.below(12) != 0) {
      bytes += random.below(3) == 0 ? "損" : std::string(1, static_cast<char>(random.bits()));
    }
    const std::size_t width = random.below(20);
    const std::string text = printable(bytes);
    for (const std::string& clipped : {clip_end(text, width), clip_middle(text, width)}) {
      ASSERT_EQ(printable(clipped), clipped);
      ASSERT_LE(display_width(clipped), width);
    }
  }
}

}  // namespace
}  // namespace rung::detail
