#include "core/engine/notices.hpp"

#include <algorithm>
#include <iterator>

namespace rung::detail {

std::vector<Notice> NoticeDelay::take(const Notice& notice) {
  std::vector<Notice> due;
  if (notice.kind == Notice::Kind::Add) {
    held_.push_back({.id = notice.trial});
  }
  if (notice.kind == Notice::Kind::Add || notice.kind == Notice::Kind::Past) {
    due.push_back(notice);
  } else {
    std::ranges::lower_bound(held_, notice.trial, {}, &Trial::id)->notices.push_back(notice);
  }
  while (is_waiting() && !held_.front().notices.empty() &&
         held_.front().notices.back().kind == Notice::Kind::End) {
    std::ranges::move(held_.front().notices, std::back_inserter(due));
    held_.pop_front();
  }
  return due;
}

}  // namespace rung::detail
