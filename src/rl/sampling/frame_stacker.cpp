#include "rl/sampling/frame_stacker.hpp"

#include <algorithm>
#include <cstring>

namespace rung::rl::detail {

FrameStacker::FrameStacker(const ImageShape& picture, const Frames& frames)
    : picture_(picture),
      frame_(frames.shape),
      frame_bytes_(frames.bytes_of_one()),
      has_reals_(frames.has_reals),
      gain_(full_brightness / frames.brightest),
      down_(taps_by_area(picture.height, frame_.height)),
      across_(taps_by_area(picture.width, frame_.width)),
      line_(picture.width * picture.channels) {}

FrameStacker::Taps FrameStacker::taps_by_area(std::size_t from, std::size_t to) {
  // In units in which a line of the picture is `to` long, and one of the frame `from`.
  Taps taps(to);
  for (std::size_t i = 0; i < to; ++i) {
    for (std::size_t line = i * from / to; line * to < (i + 1) * from; ++line) {
      const std::size_t overlap =
          std::min((line + 1) * to, (i + 1) * from) - std::max(line * to, i * from);
      taps[i].push_back({line, static_cast<float>(overlap) / static_cast<float>(from)});
    }
  }
  return taps;
}

void FrameStacker::begin(std::span<const float> picture, std::span<std::uint8_t> stack) {
  push(picture, stack);
  for (std::size_t at = 0; at + frame_bytes_ < stack.size(); at += frame_bytes_) {
    std::ranges::copy(stack.last(frame_bytes_), &stack[at]);
  }
}

void FrameStacker::shift_and_add(std::span<const float> picture, std::span<std::uint8_t> stack) {
  std::ranges::copy(stack.subspan(frame_bytes_), stack.begin());
  const std::span<std::uint8_t> frame = stack.last(frame_bytes_);
  const std::size_t channels = picture_.channels;
  const auto level = [&](std::size_t column, std::size_t channel) {
    float sum = 0;
    for (const Tap& tap : across_[column]) {
      sum += tap.share * line_[tap.line * channels + channel];
    }
    return sum;
  };
  const auto put = [frame, gain = gain_, has_reals = has_reals_](std::size_t place, float mean) {
    if (has_reals) {
      std::memcpy(&frame[place * sizeof(mean)], &mean, sizeof(mean));
    } else {
      frame[place] = static_cast<std::uint8_t>(std::clamp(mean * gain + 0.5F, 0.0F, 255.0F));
    }
  };
  for (std::size_t row = 0; row < frame_.height; ++row) {
    std::ranges::fill(line_, 0.0F);
    for (const auto [line, share] : down_[row]) {
      std::ranges::transform(line_, picture.subspan(line * line_.size(), line_.size()),
                             line_.begin(),
                             [part = share](float sum, float more) { return sum + part * more; });
    }
    for (std::size_t channel = 0; channel < frame_.channels; ++channel) {
      for (std::size_t column = 0; column < frame_.width; ++column) {
        // Grey is the luma of ITU-R BT.601.
        const float mean =
            frame_.channels == channels
                ? level(column, channel)
                : 0.299F * level(column, 0) + 0.587F * level(column, 1) + 0.114F * level(column, 2);
        put((channel * frame_.height + row) * frame_.width + column, mean);
      }
    }
  }
}

}  // namespace rung::rl::detail
