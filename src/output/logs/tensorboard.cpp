#include "output/logs/tensorboard.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "core/text/crc32c.hpp"
#include "core/text/strings.hpp"
#include "output/logs/protobuf.hpp"

namespace rung::detail {
namespace {

// Field numbers, by message, from TensorBoard's .proto files.
namespace event_field {
constexpr int wall_time = 1, step = 2, file_version = 3, summary = 5;
}
namespace summary_field {
constexpr int value = 1;
}
namespace summary_value {
constexpr int tag = 1, simple_value = 2, image = 4, histo = 5, metadata = 9;
}
namespace image_field {
constexpr int height = 1, width = 2, colorspace = 3, encoded = 4;
}
namespace summary_metadata {
constexpr int plugin_data = 1;
}
namespace plugin_data {
constexpr int plugin_name = 1, content = 2;
}
namespace histogram {
constexpr int min = 1, max = 2, num = 3, sum = 4, sum_squares = 5, bucket_limit = 6, bucket = 7;
}
namespace hparams_data {
constexpr int session_start_info = 3, session_end_info = 4;
}
namespace session_start {
constexpr int hparams = 1;
}
namespace session_end {
constexpr int status = 1, end_time_secs = 2;
}
namespace map_entry {
constexpr int key = 1, value = 2;
}
namespace any_value {
constexpr int number_value = 2, string_value = 3, bool_value = 4;
}

constexpr int status_success = 1;
constexpr std::size_t most_buckets = 30;

constexpr auto left_out = std::to_array<std::string_view>(
    {"config", "pid", "timestamp", "time_total_s", "training_iteration"});

// Asking for these by name spares `Result::for_each` building the text fields.
constexpr auto automatic_scalars = std::to_array<std::string_view>(
    {"done", "time_this_iter_s", "timesteps_total", "episodes_total", "timesteps_since_restore",
     "time_since_restore", "iterations_since_restore"});

std::uint32_t masked_crc(std::string_view bytes) {
  return std::rotr(crc32c(bytes), 15) + 0xA282EAD8U;
}

template <class T>
void overwrite(std::string& out, std::size_t at, T number) {
  boost::endian::native_to_little_inplace(number);
  std::memcpy(&out[at], &number, sizeof(number));
}

/// A TFRecord: the event's size and a checksum of that, then the event and its checksum.
void append_event(std::string& out, double wall_time, const auto& write_fields) {
  constexpr std::size_t size_bytes = sizeof(std::uint64_t);
  const std::size_t record = out.size();
  out.append(size_bytes + sizeof(std::uint32_t), '\0');
  const std::size_t body = out.size();
  ProtoWriter proto(out);
  proto.real64(event_field::wall_time, wall_time);
  write_fields(proto);
  overwrite<std::uint64_t>(out, record, out.size() - body);
  overwrite(out, record + size_bytes, masked_crc(std::string_view(out).substr(record, size_bytes)));
  append_little_endian(out, masked_crc(std::string_view(out).substr(body)));
}

/// One string that is not UTF-8 makes the reader reject its whole event.
void write_text(ProtoWriter& proto, int field, std::string_view prefix, std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    proto.text(field, prefix, text);
  } else {
    proto.text(field, prefix, valid_utf8(text));
  }
}

void write_tagged(ProtoWriter& proto, std::string_view key, const auto& write_value) {
  proto.nested(summary_field::value, [&] {
    write_text(proto, summary_value::tag, "ray/tune/", key);
    write_value();
  });
}

void write_scalar(ProtoWriter& proto, std::string_view key, std::optional<double> number) {
  if (number && !std::isnan(*number)) {
    const auto single = static_cast<float>(*number);
    write_tagged(proto, key, [&] { proto.real32(summary_value::simple_value, single); });
  }
}

/// Visits the finite numbers. Returns false on meeting anything but lists and numbers.
bool each_finite(const Value& value, const auto& visit) {
  if (value.kind() == Value::Kind::List) {
    return std::ranges::all_of(value.items(),
                               [&](const Value& item) { return each_finite(item, visit); });
  }
  const std::optional<double> number = value.number();
  if (number && std::isfinite(*number)) {
    visit(*number);
  }
  return number.has_value();
}

struct Histogram {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double count = 0;
  double sum = 0;
  double sum_squares = 0;
  std::size_t num_buckets = 1;
  std::array<double, most_buckets> buckets = {};
};

std::optional<Histogram> histogram_of(const Value& list) {
  Histogram made;
  const bool is_numeric = each_finite(list, [&made](double number) {
    made.min = std::min(made.min, number);
    made.max = std::max(made.max, number);
    made.count += 1;
    made.sum += number;
    made.sum_squares += number * number;
  });
  if (!is_numeric || made.count == 0) {
    return std::nullopt;
  }
  // The whole range could overflow.
  const double half_range = (made.max / 2) - (made.min / 2);
  made.num_buckets = half_range > 0 ? most_buckets : 1;
  each_finite(list, [&](double number) {
    const double place = half_range > 0 ? ((number / 2) - (made.min / 2)) / half_range : 0;
    made.buckets.at(std::min(static_cast<std::size_t>(place * most_buckets), most_buckets - 1))++;
  });
  return made;
}

void write_histogram(ProtoWriter& proto, const Histogram& made) {
  proto.real64(histogram::min, made.min);
  proto.real64(histogram::max, made.max);
  proto.real64(histogram::num, made.count);
  proto.real64(histogram::sum, made.sum);
  proto.real64(histogram::sum_squares, made.sum_squares);
  proto.nested(histogram::bucket_limit, [&] {
    for (std::size_t i = 1; i <= made.num_buckets; ++i) {
      const double place = static_cast<double>(i) / static_cast<double>(made.num_buckets);
      proto.packed(std::lerp(made.min, made.max, place));
    }
  });
  proto.nested(histogram::bucket, [&] {
    for (std::size_t i = 0; i < made.num_buckets; ++i) {
      proto.packed(made.buckets.at(i));
    }
  });
}

void write_reported(ProtoWriter& proto, const Field& field) {
  const std::string_view key = field.key;
  if (std::ranges::count(left_out, key) > 0 || std::ranges::count(automatic_scalars, key) > 0 ||
      key.starts_with("config/")) {
    return;
  }
  if (field.value.kind() != Value::Kind::List) {
    write_scalar(proto, key, field.value.number());
  } else if (const std::optional<Histogram> made = histogram_of(field.value)) {
    const auto write_fields = [&proto, &fields = *made] { write_histogram(proto, fields); };
    write_tagged(proto, key, [&] { proto.nested(summary_value::histo, write_fields); });
  }
}

std::int64_t step_of(const Result& result) {
  for (const std::string_view key : {"timesteps_total", "training_iteration"}) {
    const double step = result.number(key).value_or(0);
    if (step != 0 && std::abs(step) < 0x1p63) {
      return static_cast<std::int64_t>(step);
    }
  }
  return 0;
}

double time_of(const Result& result) { return result.number("timestamp").value_or(0); }

void write_hparam(ProtoWriter& proto, const Value& value) {
  const std::optional<double> number = value.number();
  if (value.kind() == Value::Kind::Bool) {
    proto.integer(any_value::bool_value, value.as<bool>() ? 1 : 0);
  } else if (number && std::isfinite(*number)) {
    proto.real64(any_value::number_value, *number);
  } else {
    write_text(proto, any_value::string_value, {},
               value.kind() == Value::Kind::Text ? value.text() : to_string(value));
  }
}

void append_hparams_event(std::string& out, double wall_time, std::string_view tag, int field,
                          const auto& write_info) {
  append_event(out, wall_time, [&](ProtoWriter& proto) {
    const auto write_plugin_data = [&] {
      proto.text(plugin_data::plugin_name, "hparams");
      proto.nested(plugin_data::content, [&] { proto.nested(field, [&] { write_info(proto); }); });
    };
    const auto write_value = [&] {
      proto.text(summary_value::tag, "_hparams_/", tag);
      proto.nested(summary_value::metadata,
                   [&] { proto.nested(summary_metadata::plugin_data, write_plugin_data); });
    };
    proto.nested(event_field::summary, [&] { proto.nested(summary_field::value, write_value); });
  });
}

}  // namespace

void append_tensorboard_header(std::string& out, double wall_time) {
  append_event(out, wall_time,
               [](ProtoWriter& proto) { proto.text(event_field::file_version, "brain.Event:2"); });
}

void append_tensorboard_result(std::string& out, const Result& result) {
  append_event(out, time_of(result), [&result](ProtoWriter& proto) {
    proto.integer(event_field::step, step_of(result));
    proto.nested(event_field::summary, [&] {
      for (const Field& field : result.reported()) {
        write_reported(proto, field);
      }
      for (const std::string_view key : automatic_scalars) {
        write_scalar(proto, key, result.number(key));
      }
    });
  });
}

void append_tensorboard_image(std::string& out, const Result& result, std::string_view key,
                              const EncodedImage& image) {
  append_event(out, time_of(result), [&](ProtoWriter& proto) {
    const auto write_image = [&] {
      proto.integer(image_field::height, image.height);
      proto.integer(image_field::width, image.width);
      proto.integer(image_field::colorspace, 3);
      proto.text(image_field::encoded, image.bytes);
    };
    proto.integer(event_field::step, step_of(result));
    proto.nested(event_field::summary, [&] {
      write_tagged(proto, key, [&] { proto.nested(summary_value::image, write_image); });
    });
  });
}

// Ray also writes a list of columns. TensorBoard would use one trial's list for all, and so hide
// conditional parameters; given none, it gathers the columns from every trial.
void append_tensorboard_hparams(std::string& out, const std::vector<Field>& varied_parameters,
                                const Result& last_result) {
  if (varied_parameters.empty()) {
    return;
  }
  const double time = time_of(last_result);
  const auto write_start = [&](ProtoWriter& proto) {
    for (const Field& parameter : varied_parameters) {
      proto.nested(session_start::hparams, [&] {
        write_text(proto, map_entry::key, {}, parameter.key);
        proto.nested(map_entry::value, [&] { write_hparam(proto, parameter.value); });
      });
    }
  };
  const auto write_end = [time](ProtoWriter& proto) {
    proto.integer(session_end::status, status_success);
    proto.real64(session_end::end_time_secs, time);
  };
  append_hparams_event(out, time, "session_start_info", hparams_data::session_start_info,
                       write_start);
  append_hparams_event(out, time, "session_end_info", hparams_data::session_end_info, write_end);
}

}  // namespace rung::detail
