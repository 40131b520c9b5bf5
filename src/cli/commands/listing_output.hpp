#pragma once

#include "cli/commands/listing_columns.hpp"
#include "cli/commands/listing_rows.hpp"

// Each of these writes to stdout, in memory that does not grow with the rows.

namespace rung::cli {

enum class JsonShape { Array, Lines };

/// Without `columns`, a row is the whole trial or the whole result.
void print_json(ListedRows& rows, const ListedColumns& columns, JsonShape shape);
void print_csv(ListedRows& rows, const ListedColumns& columns);

/// Long text is cut short, unless the columns are ones that the user asked for.
void print_table(ListedRows& rows, const ListedColumns& columns, bool were_asked_for);
/// A line for each column, which suits a single row.
void print_details(ListedRows& rows, const ListedColumns& columns);

}  // namespace rung::cli
