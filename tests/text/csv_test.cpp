#include "core/text/csv.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <string>

namespace rung::detail {
namespace {

std::string cell(const Value& value) {
  std::string text;
  append_csv_cell(text, value);
  return text;
}

TEST(Csv, WritesScalarsAsRayDoes) {
  EXPECT_EQ(cell(nullptr), "");
  EXPECT_EQ(cell(true), "True");
  EXPECT_EQ(cell(false), "False");
  EXPECT_EQ(cell(2.0), "2.0");
  EXPECT_EQ(cell(NAN), "nan");
  EXPECT_EQ(cell(INFINITY), "inf");
  EXPECT_EQ(cell(-INFINITY), "-inf");
}

TEST(Csv, QuotesSeparators) {
  EXPECT_EQ(cell("plain text"), "plain text");
  EXPECT_EQ(cell("a,b"), R"("a,b")");
  EXPECT_EQ(cell(R"(say "hi")"), R"("say ""hi""")");
  EXPECT_EQ(cell("a\nb"), "\"a\nb\"");
  EXPECT_EQ(cell(Value::list({1, "a"})), R"("[1, ""a""]")");
  EXPECT_EQ(cell("a\xFF"), "a\uFFFD");
}

TEST(Csv, FormulaTextStaysText) {
  for (const std::string text : {"=1+1", "+1", "-1+2", "@SUM(A1)", "  =1+1"}) {
    EXPECT_EQ(cell(text), "'" + text);
  }
  EXPECT_EQ(cell("\t=1+1"), "\"'\t=1+1\"");
  EXPECT_EQ(cell("=SUM(1,2)"), "\"'=SUM(1,2)\"");
  EXPECT_EQ(cell("a;=1+1"), R"("a;=1+1")");
  EXPECT_EQ(cell("a=1"), "a=1");
}

TEST(Csv, NegativeNumbersStayNumbers) {
  EXPECT_EQ(cell(-1), "-1");
  EXPECT_EQ(cell(-0.5), "-0.5");
}

TEST(Csv, LinesUpRowsWhoseKeysDiffer) {
  CsvColumns columns;
  std::string rows;
  columns.set("a", 1);
  columns.set("b", 2);
  columns.append_row(rows);
  columns.set("=late", 5);
  columns.set("b", 0);
  columns.set("b", 4);
  columns.append_row(rows);
  columns.add("a");
  columns.append_header(rows);
  EXPECT_EQ(rows, "1,2\r\n,4,5\r\na,b,'=late\r\n");
  EXPECT_EQ(columns.size(), 3);
}

}  // namespace
}  // namespace rung::detail
