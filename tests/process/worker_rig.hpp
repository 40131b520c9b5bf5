#pragma once

#include <string>

#include "rung/rung.hpp"

namespace rung::rig {

/// What the test program's workers can run; see worker_rig_test.cpp.
const Registry& worker_registry();

/// One trial of a registered trainable, in a worker, on one CPU.
Experiment in_worker(const std::string& trainable);

/// Makes a worker skip `worker_main`, or register nothing.
inline constexpr const char* worker_fault_variable = "RUNG_TEST_WORKER_FAULT";

}  // namespace rung::rig
