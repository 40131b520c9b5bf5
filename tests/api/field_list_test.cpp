#include "rung/detail/field_list.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>

#include "core/base/result_access.hpp"
#include "rung/random.hpp"

namespace rung {
namespace {

TEST(FieldList, AgreesWithAMapThroughAdditionsRemovalsAndBulkChanges) {
  for (const std::uint64_t keys : {5U, 60U, 700U}) {
    detail::FieldList list;
    std::map<std::string, int> model;
    Random random(keys);
    for (int turn = 0; turn < 20'000; ++turn) {
      const std::string key = "key" + std::to_string(random.below(keys));
      const Value* found = list.find(key);
      ASSERT_EQ(found != nullptr ? *found : Value(), model.contains(key) ? model[key] : Value());
      if (turn % 1000 == 999) {
        std::ranges::reverse(list.edit());
      } else if (random.below(5) < 2) {
        list.erase(key);
        model.erase(key);
      } else {
        list.set(std::string(key), turn);
        model[key] = turn;
      }
      ASSERT_EQ(list.all().size(), model.size());
    }
  }
}

TEST(FieldList, LetsAResultOfVeryManyFieldsKeepItsOrderAndBeCopied) {
  constexpr int count = 100'000;
  Result result;
  for (int i = count; i > 0; --i) {
    result.set(std::to_string(i), 0).set(std::to_string(i), i);
  }
  const Result copy = result;
  ASSERT_EQ(copy.reported().size(), count);
  for (int place = 0; const Field& field : copy.reported()) {
    ASSERT_EQ(copy.number(field.key), count - place++);
  }
  EXPECT_FALSE(copy.contains("0"));

  // What the engine takes out moves all that follows.
  std::vector<Field>& fields = detail::ResultAccess::reported(result);
  fields.erase(fields.begin());
  EXPECT_EQ(result.number("7"), 7);
  EXPECT_EQ(result.set("7", -7).number("7"), -7);
  EXPECT_FALSE(result.contains(std::to_string(count)));
}

}  // namespace
}  // namespace rung
