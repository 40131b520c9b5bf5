#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "rung/rl/catalog.hpp"

namespace rung::rl::detail {

/// Steps single environments one after the other. Null if the maker gives null.
std::unique_ptr<VectorEnvironment> make_group(const Catalog::EnvironmentMaker& make,
                                              const Config& config, std::size_t copies);

/// Throws `InputError`, naming `subject`, for a spec that nothing could learn on.
void check_spec(const EnvironmentSpec& spec, const std::string& subject);

}  // namespace rung::rl::detail
