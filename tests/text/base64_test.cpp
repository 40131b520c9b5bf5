#include "core/text/base64.hpp"

#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace rung::detail {
namespace {

TEST(Base64, GivesTheExamplesOfRfc4648) {
  for (const auto& [bytes, digits] : {std::pair{"", ""},
                                      {"f", "Zg=="},
                                      {"fo", "Zm8="},
                                      {"foo", "Zm9v"},
                                      {"foob", "Zm9vYg=="},
                                      {"fooba", "Zm9vYmE="},
                                      {"foobar", "Zm9vYmFy"}}) {
    EXPECT_EQ(to_base64(bytes), digits);
    EXPECT_EQ(from_base64(digits), bytes);
  }
}

TEST(Base64, CarriesEveryByte) {
  std::string bytes;
  for (int byte = 255; byte >= 0; --byte) {
    bytes += static_cast<char>(byte);
    ASSERT_EQ(from_base64(to_base64(bytes)), bytes);
  }
}

TEST(Base64, SkipsLineEndsAndRefusesOtherCharacters) {
  EXPECT_EQ(from_base64("Zm9v\r\nYg\n"), "foob");
  EXPECT_FALSE(from_base64("Zm9v Yg=="));
  EXPECT_FALSE(from_base64("Zm9\xFF"));
}

}  // namespace
}  // namespace rung::detail
