#include "os/machine/gpus.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "executors/attempt/supervision.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/rung.hpp"
#include "session/pool.hpp"
#include "support/scratch_dir.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs while a variable is set.

namespace rung::detail {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class GpusTest : public testing::Test {
 protected:
  /// As stand_in_nvml.cpp describes them.
  void install(const char* gpus) {
    ::setenv("STAND_IN_GPUS", gpus, 1);
    machine.ask_for_gpus = [] { return ask_nvml(RUNG_TEST_PROGRAM_DIR "/nvml/libnvidia-ml.so.1"); };
  }

  std::vector<std::string> names() const { return visible_gpus(machine).names; }

  std::size_t gpus_given(const char* devices) {
    machine.cuda_visible_devices = devices;
    return names().size();
  }

  test::ScratchDir root;
  Machine machine{.root = root.path(),
                  .ask_for_gpus = [] { return ask_nvml("libno-such-library.so.1"); }};
};

TEST_F(GpusTest, NvmlFindsThoseThatMayBeOpenedWithoutDeviceNodes) {
  install("wxww");
  EXPECT_THAT(names(), ElementsAre("0", "1", "2"));
  EXPECT_FALSE(visible_gpus(machine).has_mig_device);
  EXPECT_EQ(gpus_given("GPU-aa11"), 0);
}

TEST_F(GpusTest, DeviceNodesDoNotCountIfTheDriverIsDown) {
  root.write("dev/nvidia0", "");
  install("down");
  EXPECT_THAT(names(), IsEmpty());
}

TEST_F(GpusTest, ReadsTheListAsCudaDoes) {
  install("www");
  for (const auto& [list, count] :
       std::map<std::string, std::size_t>{{"2, 0", 2},
                                          {"0,2,-1,1", 2},
                                          {"1,3,0", 1},
                                          {"1gpu2,2ampere", 2},
                                          {"0,,1", 1},
                                          {"0,GPU-aa11", 1},
                                          {"GPU-aa11,0", 1},
                                          {"GPU-aa22-2,GPU-aa0", 2},
                                          {"GPU-aa0,GPU-ffff,GPU-aa1", 1}}) {
    EXPECT_EQ(gpus_given(list.c_str()), count) << list;
  }
  for (const char* none :
       {"", "-1", "NoDevFiles", "0,0", "GPU-aa", "GPU-aa1,GPU-aa11-1", "GPU-ffff", "MIG-bb00-0"}) {
    EXPECT_EQ(gpus_given(none), 0) << none;
  }
}

TEST_F(GpusTest, EachMigDeviceIsOne) {
  install("w30");
  EXPECT_THAT(names(), ElementsAre("MIG-bb10-1", "MIG-bb11-1", "MIG-bb12-1", "GPU-aa00-0"));
  EXPECT_EQ(gpus_given("MIG-bb12-1,MIG-bb10-1,MIG-bb11"), 3);
  EXPECT_EQ(gpus_given("MIG-GPU-aa11-1/7/0,MIG-GPU-aa11-1/9/0,MIG-GPU-aa11-1/3/0"), 2);
  EXPECT_EQ(gpus_given("MIG-GPU-aa11-1/7/0,MIG-bb10-1"), 0);
  EXPECT_EQ(gpus_given("GPU-aa22"), 0);
  EXPECT_EQ(gpus_given("1"), 1);
  EXPECT_TRUE(visible_gpus(machine).has_mig_device);
  EXPECT_EQ(gpus_given("GPU-aa00"), 1);
  EXPECT_FALSE(visible_gpus(machine).has_mig_device);
}

TEST_F(GpusTest, TheDriverIsLeftAloneWhenAllAreHidden) {
  testing::MockFunction<std::optional<InstalledGpus>()> driver;
  EXPECT_CALL(driver, Call).Times(0);
  machine.ask_for_gpus = driver.AsStdFunction();
  EXPECT_EQ(gpus_given(""), 0);
  EXPECT_EQ(gpus_given("-1"), 0);
}

TEST_F(GpusTest, WithoutNvmlDeviceNodesAreCounted) {
  for (const char* node : {"nvidia2", "nvidia3", "nvidia10", "nvidiactl", "nvidia-uvm", "null"}) {
    root.write(std::string("dev/") + node, "");
  }
  EXPECT_EQ(names().size(), 3);
  EXPECT_EQ(gpus_given("2, 0"), 2);
  EXPECT_EQ(gpus_given("0,2,-1,1"), 2);
  EXPECT_EQ(gpus_given("1,3,0"), 1);
  EXPECT_EQ(gpus_given("GPU-8932f937,GPU-1c5e0a77"), 2);
  EXPECT_EQ(gpus_given("GPU-1,GPU-2,GPU-3,GPU-4"), 3);
  EXPECT_EQ(gpus_given("MIG-4f1a"), 1);
  EXPECT_EQ(gpus_given("MIG-1,MIG-2,MIG-3,MIG-4"), 4);
  for (const char* none : {"", "-1", "NoDevFiles", "0,0"}) {
    EXPECT_EQ(gpus_given(none), 0) << none;
  }
}

TEST_F(GpusTest, NamingADeviceDoesNotMakeOne) {
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_EQ(gpus_given("0,1"), 0);
  EXPECT_EQ(gpus_given("GPU-8932f937"), 0);
}

TEST_F(GpusTest, WithoutNvmlOneIsFoundUnderWslIfCudaIsThere) {
  root.write("dev/dxg", "");
  EXPECT_THAT(names(), IsEmpty());
  root.write("usr/lib/wsl/lib/libcuda.so.1", "");
  EXPECT_THAT(names(), ElementsAre("0"));
}

[[noreturn]] void print_devices_and_exit() {
  Pool pool({.cpu = 8});
  for (std::int64_t slot = pool.slots_for({.gpu = 1}); slot > 0; --slot) {
    std::cerr << visible_devices(pool.acquire({.gpu = 1}, {}).value().gpus) << ' ';
  }
  const auto device = [](Trial& trial) { std::cerr << std::to_string(trial.gpus().at(0)); };
  Experiment experiment;
  experiment.trainable = device;
  experiment.num_samples = 6;
  experiment.resources = {.cpu = 0, .gpu = 0.5};
  run(experiment);
  std::exit(0);
}

TEST(ThisMachinesGpus, ChildrenGetEachMigDeviceAndThreadsTheFirst) {
  // The loader reads its path when a process starts, and this style starts one.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string usual = environment_variable("LD_LIBRARY_PATH");
  ::setenv("LD_LIBRARY_PATH", (RUNG_TEST_PROGRAM_DIR "/nvml:" + usual).c_str(), 1);
  ::setenv("STAND_IN_GPUS", "3", 1);
  ::unsetenv("CUDA_VISIBLE_DEVICES");
  EXPECT_EXIT(print_devices_and_exit(), testing::ExitedWithCode(0),
              "MIG-bb00-0 MIG-bb01-0 MIG-bb02-0 000000$");
  ::setenv("LD_LIBRARY_PATH", usual.c_str(), 1);
}

}  // namespace
}  // namespace rung::detail

// NOLINTEND(concurrency-mt-unsafe)
