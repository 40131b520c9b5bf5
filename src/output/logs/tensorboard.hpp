#pragma once

#include <string>
#include <vector>

#include "output/media/data_url.hpp"
#include "rung/result.hpp"
#include "rung/value.hpp"

// Each function appends whole records of a TensorBoard event file.

namespace rung::detail {

/// The record that a file starts with.
void append_tensorboard_header(std::string& out, double wall_time);

/// One event, with Ray's tags and step. A list of numbers, however nested, is a histogram of its
/// finite ones.
void append_tensorboard_result(std::string& out, const Result& result);

/// One event, at the result's step.
void append_tensorboard_image(std::string& out, const Result& result, std::string_view key,
                              const EncodedImage& image);

/// For a trial's end; nothing if no parameter varies. Those that are not finite numbers, booleans
/// or text are written as their JSON.
void append_tensorboard_hparams(std::string& out, const std::vector<Field>& varied_parameters,
                                const Result& last_result);

}  // namespace rung::detail
