#pragma once

// The two kinds of process behind a `Simulator`: a fork for a C++ environment, and Python.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "rl/simulators/simulator.hpp"

namespace rung::rl::detail {

using CopiesMaker = std::function<std::unique_ptr<VectorEnvironment>(std::size_t copies)>;

std::unique_ptr<Simulator> start_forked_worker(Simulator::Options options, const CopiesMaker& make);

/// The interpreters to try, in order.
std::vector<std::string> pythons_to_try();
/// Throws `MissingPackage` if there is no such program.
std::unique_ptr<Simulator> start_python_worker(Simulator::Options options,
                                               const std::string& python);

}  // namespace rung::rl::detail
