#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "rl/torch/module.hpp"

namespace rung::rl::detail::libtorch {

/// Finds an LSTM's sequences among the rows of a minibatch.
class SequencePlan {
 public:
  void load(const PolicyBatch& batch) {
    const std::size_t rows = batch.states.empty() ? 0 : batch.rows();
    order_.resize(rows);
    std::iota(order_.begin(), order_.end(), 0);
    is_first_.assign(rows + 1, false);
    for (const std::size_t end : batch.sequence_ends) {
      is_first_[end] = true;
    }
  }

  void reorder(std::span<const std::int64_t> rows) { order_.assign(rows.begin(), rows.end()); }

  /// Of the positions [begin, end).
  Sequences at(std::size_t begin, std::size_t end, const Device& device) const {
    std::vector<std::size_t> starts;
    std::size_t longest = 0;
    for (std::size_t i = begin; i < end; ++i) {
      if (i == begin || order_[i] != order_[i - 1] + 1 ||
          is_first_[static_cast<std::size_t>(order_[i])]) {
        starts.push_back(i - begin);
      }
      longest = std::max(longest, i - begin - starts.back() + 1);
    }
    const std::size_t count = starts.size();
    starts.push_back(end - begin);
    // Padding takes row 0, and what comes of it is never read.
    std::vector<std::int64_t> rows(longest * count);
    std::vector<std::int64_t> places(end - begin);
    for (std::size_t sequence = 0; sequence < count; ++sequence) {
      for (std::size_t row = starts[sequence]; row < starts[sequence + 1]; ++row) {
        const std::size_t place = (row - starts[sequence]) * count + sequence;
        rows[place] = static_cast<std::int64_t>(row);
        places[row] = static_cast<std::int64_t>(place);
      }
    }
    return {.rows = device.upload(rows).view({-1, static_cast<std::int64_t>(count)}),
            .places = device.upload(places)};
  }

 private:
  std::vector<std::int64_t> order_;
  /// By loaded row.
  std::vector<bool> is_first_;
};

}  // namespace rung::rl::detail::libtorch
