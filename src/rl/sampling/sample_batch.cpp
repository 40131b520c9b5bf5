#include "rl/sampling/sample_batch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text/json_reader.hpp"
#include "core/text/strings.hpp"
#include "rl/environments/observation_parts.hpp"
#include "rl/sampling/packed_array.hpp"
#include "rung/error.hpp"

namespace rung::rl::detail {
namespace {

using Columns = nlohmann::json;

constexpr std::string_view cut_short = "the line ends before the object does";

void gather_numbers(const Columns& cells, int levels_left, std::vector<float>& numbers) {
  if (cells.is_number() || cells.is_boolean()) {
    numbers.push_back(cells.get<float>());
  } else if (cells.is_string()) {
    const std::vector<float> unpacked = unpack_array(cells.get_ref<const std::string&>());
    numbers.insert(numbers.end(), unpacked.begin(), unpacked.end());
  } else if (cells.is_array() && levels_left > 0) {
    for (const Columns& cell : cells) {
      gather_numbers(cell, levels_left - 1, numbers);
    }
  } else {
    numbers.push_back(std::nanf(""));
  }
}

std::vector<float> column_of(const Columns& columns, const std::string& name) {
  if (!columns.contains(name)) {
    throw InputError(fmt::format("it has no column '{}'", name));
  }
  std::vector<float> numbers;
  try {
    gather_numbers(columns[name], 8, numbers);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("its column '{}' holds text that is no packed array: {}", name, error.what()));
  }
  if (!std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); })) {
    throw InputError(fmt::format("its column '{}' must hold finite numbers", name));
  }
  return numbers;
}

std::string why_not_an_object(std::string_view line) {
  if (line.starts_with("\x1f\x8b") || line.starts_with("PK")) {
    return "it is an archive, so unpack it";
  }
  const std::string text = rung::detail::with_nulls_for_non_finite(line);
  try {
    return std::string("it is a JSON ") + Columns::parse(text).type_name();
  } catch (const Columns::parse_error& fault) {
    if (fault.byte > text.size()) {
      return std::string(cut_short);
    }
    return rung::detail::valid_utf8(line) != line
               ? "it is in another encoding, so save it as UTF-8"
               : fmt::format("it goes wrong near byte {}", fault.byte);
  } catch (const Columns::exception&) {
    return "a number is too large";
  }
}

Columns columns_in(std::string_view line) {
  Columns columns = Columns::parse(line, nullptr, /*allow_exceptions=*/false);
  if (columns.is_discarded()) {
    // Python writes NaN and Infinity bare, often into columns that are not needed here.
    columns = Columns::parse(rung::detail::with_nulls_for_non_finite(line), nullptr,
                             /*allow_exceptions=*/false);
  }
  if (!columns.is_object()) {
    throw InputError(fmt::format("it is not a JSON object: {}; each line must be one sample batch",
                                 why_not_an_object(line)));
  }
  const auto policies = columns.find("policy_batches");
  if (policies == columns.end()) {
    return columns;
  }
  if (policies->size() != 1) {
    throw InputError(
        fmt::format("it has the steps of {} policies; rung trains one", policies->size()));
  }
  return std::move(policies->front());
}

}  // namespace

bool is_cut_short(std::string_view line) {
  return line.starts_with('{') && why_not_an_object(line) == cut_short;
}

SampleBatch read_sample_batch(std::string_view line, const Network& network) {
  const Columns columns = columns_in(line);
  SampleBatch batch;
  batch.rewards = column_of(columns, "rewards");
  const std::size_t rows = batch.rows();
  const auto sized = [&](const std::string& name, std::size_t size) {
    std::vector<float> numbers = column_of(columns, name);
    if (numbers.size() != rows * size) {
      throw InputError(ErrorDetails{
          .key = "env",
          .message = fmt::format(
              "its column '{}' has {} numbers, but {} steps of the config's 'env' need {}", name,
              numbers.size(), rows, rows * size)});
    }
    if (const Columns& cells = columns[name];
        cells.is_array() && !cells.empty() && cells[0].is_array() && cells.size() != rows) {
      throw InputError(
          fmt::format("its column '{}' has {} rows for {} steps", name, cells.size(), rows));
    }
    return numbers;
  };
  batch.observations = sized("obs", network.inputs);
  batch.next_observations = sized("new_obs", network.inputs);
  if (network.sees_pictures() && is_normalised(batch.observations)) {
    throw InputError("its pictures have fractions of 1; record them as bytes, from 0 to 255");
  }
  batch.actions = sized("actions", 1);
  for (const float action : batch.actions) {
    if (action < 0 || action >= static_cast<float>(network.outputs) ||
        action != std::floor(action)) {
      throw InputError(ErrorDetails{
          .key = "env",
          .message =
              fmt::format("it has the action {}, but those of the config's 'env' are from 0 to {}",
                          to_string(Value(action)), network.outputs - 1)});
    }
  }
  const bool is_old = columns.contains("dones") && !columns.contains("terminateds");
  const std::vector<float> terminal = sized(is_old ? "dones" : "terminateds", 1);
  const std::vector<float> cut =
      columns.contains("truncateds") ? sized("truncateds", 1) : std::vector<float>(rows);
  const std::size_t size = network.inputs;
  for (std::size_t row = 0; row < rows; ++row) {
    const float* const after = &batch.next_observations[row * size];
    batch.is_terminal.push_back(terminal[row] != 0);
    batch.is_last.push_back(
        terminal[row] != 0 || cut[row] != 0 || row + 1 == rows ||
        !std::equal(after, after + size, &batch.observations[(row + 1) * size]));
  }
  return batch;
}

}  // namespace rung::rl::detail
