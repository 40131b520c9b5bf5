#include "core/space/grid_walk.hpp"

#include <algorithm>
#include <utility>

#include "core/space/layout.hpp"
#include "core/space/resolve.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

void refuse_if(bool overflowed) {
  if (overflowed) {
    throw InputError("the grids have more than 2^63 combinations; make some of them choices");
  }
}

}  // namespace

GridWalk::GridWalk(const Layout& layout, const Value* fixed) : branches_(layout.nodes.size()) {
  for (const Node* node : layout.nodes) {
    if (node->kind != Node::Kind::Grid) {
      continue;
    }
    std::vector<Branch>& branches = branches_[node->dimension];
    if (const Value* held = fixed != nullptr ? fixed->find(node->path) : nullptr) {
      const std::size_t option = matching_option(*node, *held).value_or(node->children.size());
      branches.push_back({.option = option, .axes = {}});
    } else {
      for (std::size_t option = 0; option < node->children.size(); ++option) {
        branches.push_back({.option = option, .axes = {}});
      }
    }
  }
  for (std::size_t axis = 0; axis < branches_.size(); ++axis) {
    if (branches_[axis].empty()) {
      continue;
    }
    const std::optional<GridParent>& parent = layout.grid_parents[axis];
    if (!parent) {
      roots_.push_back(axis);
      continue;
    }
    for (Branch& branch : branches_[parent->dimension]) {
      if (std::ranges::binary_search(parent->options, branch.option)) {
        branch.axes.push_back(axis);
      }
    }
  }
  size_ = measure(roots_);
}

std::int64_t GridWalk::measure(const std::vector<std::size_t>& axes) {
  std::int64_t product = 1;
  for (const std::size_t axis : axes) {
    if (branches_[axis].back().end == 0) {
      std::int64_t sum = 0;
      for (Branch& branch : branches_[axis]) {
        refuse_if(__builtin_add_overflow(sum, measure(branch.axes), &sum));
        branch.end = sum;
      }
    }
    refuse_if(__builtin_mul_overflow(product, branches_[axis].back().end, &product));
  }
  return product;
}

void GridWalk::filter(const std::function<bool(const std::vector<std::size_t>&)>& keeps) {
  if (size_ > std::int64_t{1} << 20U) {
    throw InputError(
        "with forbidden combinations, the grids may have at most 2^20; make some of them choices");
  }
  kept_.reset();
  std::vector<std::int64_t> kept;
  for (std::int64_t index = 0; index < size_; ++index) {
    if (keeps(options(index))) {
      kept.push_back(index);
    }
  }
  kept_ = std::move(kept);
}

std::vector<std::size_t> GridWalk::options(std::int64_t index) const {
  std::vector<std::size_t> chosen(branches_.size());
  decode(roots_, kept_ ? (*kept_)[static_cast<std::size_t>(index)] : index, chosen);
  return chosen;
}

void GridWalk::decode(const std::vector<std::size_t>& axes, std::int64_t index,
                      std::vector<std::size_t>& options) const {
  for (const std::size_t axis : axes) {
    const std::vector<Branch>& branches = branches_[axis];
    const std::int64_t digit = index % branches.back().end;
    index /= branches.back().end;
    const auto branch = std::ranges::upper_bound(branches, digit, {}, &Branch::end);
    options[axis] = branch->option;
    decode(branch->axes, branch == branches.begin() ? digit : digit - std::prev(branch)->end,
           options);
  }
}

}  // namespace rung::detail
