#include "output/logs/log_text.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include "core/base/config_access.hpp"
#include "core/base/result_access.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"
#include "output/logs/tensorboard.hpp"

namespace rung::detail {
namespace {

constexpr std::string_view json_line_end = "}\n";

}  // namespace

void append_result_members(std::string& out, const Result& result, JsonStyle style) {
  bool is_first = true;
  const auto append_member = [&](std::string_view key, const Value& value) {
    if (!std::exchange(is_first, false)) {
      out += ", ";
    }
    append_json_text(out, key);
    out += ": ";
    append_json(out, value, style);
  };
  const auto is_nested = [](const Field& field) {
    return field.key.find('/') != std::string::npos;
  };
  if (std::ranges::none_of(result.reported(), is_nested)) {
    result.for_each(std::cref(append_member));
  } else {
    const Value nested = result.to_value();
    for (const Field& field : nested.fields()) {
      append_member(field.key, field.value);
    }
  }
}

void LogText::set_config(const Config& config) {
  if (options_.json) {
    config_json_.clear();
    append_json(config_json_, ConfigAccess::peek(config));
    std::string& params = pending(LogFile::Params);
    params.clear();
    append_json(params, ConfigAccess::peek(config), {.indent = 2});
    params += '\n';
  }
}

void LogText::add_columns(const Result& result) {
  result.for_each([&](std::string_view key, const Value& /*value*/) { columns_.add(key); });
}

void LogText::add_result(const Result& result) {
  if (options_.json) {
    add_json_line(result);
  }
  if (options_.csv) {
    result.for_each([&](std::string_view key, const Value& value) { columns_.set(key, value); });
    if (!has_results_) {
      columns_.append_header(pending(LogFile::Csv));
      header_size_ = columns_.size();
    }
    columns_.append_row(pending(LogFile::Csv), header_size_);
  }
  if (options_.tensorboard) {
    if (!has_results_) {
      append_tensorboard_header(pending(LogFile::TensorBoard),
                                static_cast<double>(stamp_of(result).timestamp));
    }
    append_tensorboard_result(pending(LogFile::TensorBoard), result);
  }
  has_results_ = true;
}

void LogText::add_json_line(const Result& result) {
  std::string& out = pending(LogFile::Results);
  out += '{';
  append_result_members(out, result, {});
  out.append(", \"config\": ").append(config_json_).append(json_line_end);
  can_name_checkpoint_ = stamp_of(result).checkpoint == Stamp::not_a_function;
}

void LogText::name_checkpoint(std::int64_t index) {
  if (!std::exchange(can_name_checkpoint_, false)) {
    return;
  }
  std::string& out = pending(LogFile::Results);
  if (out.empty()) {
    replaced_bytes_ = json_line_end.size();
  } else {
    out.resize(out.size() - json_line_end.size());
  }
  out += R"(, "checkpoint_dir_name": )";
  append_json_text(out, checkpoint_dir_name(index));
  out += json_line_end;
}

void LogText::add_failure(const event::Failed& failure) {
  ++failures_;
  if (options_.errors) {
    pending(LogFile::Errors) += "Failure # " + std::to_string(failures_) + " (occurred at " +
                                local_date(failure.unix_seconds) + ")\n" + failure.error + "\n\n";
  }
}

void LogText::add_end(const std::vector<Field>& varied_parameters, const Result& last_result) {
  if (options_.tensorboard && has_results_) {
    append_tensorboard_hparams(pending(LogFile::TensorBoard), varied_parameters, last_result);
  }
}

std::size_t LogText::pending_bytes() const {
  std::size_t bytes = 0;
  for (const std::string& text : pending_) {
    bytes += text.size();
  }
  return bytes;
}

}  // namespace rung::detail
