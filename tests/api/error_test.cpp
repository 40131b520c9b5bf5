#include "rung/error.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <type_traits>

#include "rung/run.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "rung/study.hpp"
#include "support/scratch_dir.hpp"

namespace rung {
namespace {

static_assert(std::is_nothrow_copy_constructible_v<InputError>);

ErrorDetails details_thrown_by(const std::function<void()>& act) {
  try {
    act();
  } catch (const InputError& error) {
    EXPECT_EQ(to_string(error.details()), error.what());
    EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr(" --")));
    return error.details();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

TEST(ErrorDetails, OfPlainTextAreTheMessageAlone) {
  const ErrorDetails details = BusyError("in use").details();
  EXPECT_EQ(details.message, "in use");
  EXPECT_EQ(details.kind, ErrorKind::Other);
  EXPECT_EQ(details.key, "");
}

TEST(ErrorDetails, MakeTheMessage) {
  const InputError error(
      ErrorDetails{.key = "a.b",
                   .message = "here {}, ",
                   .predicate = "is 0",
                   .remedies = {{.text = "raise {}", .key = "a.b"},
                                {.text = "{} to go on", .key = "c", .value = true},
                                {.text = "{}", .key = "d", .value = 1},
                                {.text = "{}", .key = "e", .value = Value()},
                                {.text = "write {}"}}});
  EXPECT_STREQ(
      error.what(),
      "here {}, a.b is 0; raise a.b, or set c to go on, or set d to 1, or unset e, or write {}");
}

TEST(ErrorDetails, NameAConfigsPath) {
  const Config config{{"model/width", 2.5}};
  const ErrorDetails wrong = details_thrown_by([&] { config.get<int>("model/width"); });
  EXPECT_EQ(wrong.kind, ErrorKind::BadValue);
  EXPECT_EQ(wrong.key, "model/width");
  EXPECT_EQ(wrong.value, Value(2.5));

  const ErrorDetails absent = details_thrown_by([&] { config.get<int>("model/widht"); });
  EXPECT_EQ(absent.kind, ErrorKind::UnknownKey);
  EXPECT_EQ(absent.key, "model/widht");
  EXPECT_THAT(absent.remedies.at(0).text, testing::HasSubstr("'model/width'"));
}

TEST(ErrorDetails, NameAMethodsOption) {
  const ErrorDetails details =
      details_thrown_by([] { const AsyncHyperBand refused({.brackets = 0}); });
  EXPECT_EQ(details.key, "brackets");
  EXPECT_EQ(details.value, Value(0));
}

TEST(ErrorDetails, HaveTheAmountThatThePoolHas) {
  const ErrorDetails details = details_thrown_by([] {
    run({.trainable = [](const Config& /*config*/) { return 1.0; },
         .resources = {.cpu = 3},
         .execution = {.pool = ResourcePool({.cpu = 2})}});
  });
  EXPECT_EQ(details.kind, ErrorKind::DoesNotFit);
  EXPECT_EQ(details.key, "resources.cpu");
  EXPECT_EQ(details.value, Value(3));
  EXPECT_EQ(details.bound, Value(2));
}

TEST(ErrorDetails, HaveWhatAResumeChanged) {
  const test::ScratchDir scratch;
  StudyOptions options{.space = {{"x", 1}}, .storage = {.local_dir = scratch.path()}};
  ASSERT_TRUE(Study(options).ask());
  const auto open = [&] { Study(options).finish(); };
  const ErrorDetails taken = details_thrown_by(open);
  EXPECT_EQ(taken.kind, ErrorKind::NameTaken);
  EXPECT_EQ(taken.remedies.at(0).key, "storage.resume");

  options.storage.resume = true;
  options.space = {{"x", 2}};
  const ErrorDetails changed = details_thrown_by(open);
  EXPECT_EQ(changed.kind, ErrorKind::Changed);
  EXPECT_EQ(changed.key, "space/x");
  EXPECT_EQ(changed.value, Value(2));
  EXPECT_EQ(changed.bound, Value(1));
}

}  // namespace
}  // namespace rung
