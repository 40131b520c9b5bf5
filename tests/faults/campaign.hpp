#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "support/patience.hpp"

namespace rung::test {

/// scripts/faults sets `RUNG_TEST_CAMPAIGN` to a seed, which asks for the whole campaign.
struct Campaign {
  Campaign() {
    const char* const given = secure_getenv("RUNG_TEST_CAMPAIGN");
    is_whole = given != nullptr;
    seed = is_whole ? std::stoull(given) : 0;
  }
  Campaign(const Campaign&) = delete;
  Campaign& operator=(const Campaign&) = delete;
  ~Campaign() { ::alarm(0); }

  /// A run that hangs ends the tests by SIGALRM.
  static void begin_run() { ::alarm(static_cast<unsigned>(patience.count())); }

  bool is_whole;
  std::uint64_t seed;
};

}  // namespace rung::test
