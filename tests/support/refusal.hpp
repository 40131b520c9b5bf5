#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "rung/error.hpp"

namespace rung::test {

inline testing::AssertionResult refuses(std::string_view words, const std::function<void()>& act) {
  try {
    act();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace rung::test

/// Expects the expression to throw an `InputError` whose message has these words.
#define EXPECT_REFUSED(words, ...) \
  EXPECT_TRUE(::rung::test::refuses(words, [&] { static_cast<void>(__VA_ARGS__); }))
