#include "os/machine/machine.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "support/scratch_dir.hpp"

namespace rung::detail {
namespace {

constexpr std::int64_t gibibyte = 1 << 30;

class MachineTest : public testing::Test {
 protected:
  void mount_version_2(const std::string& group) const {
    root.write("proc/self/cgroup", "0::" + group + "\n");
    root.write("proc/self/mountinfo",
               "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
               "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  }

  test::ScratchDir root;
  Machine machine{
      .root = root.path(), .cpus_in_affinity_mask = 16, .physical_memory_bytes = 64 * gibibyte};
};

TEST_F(MachineTest, HasNoLimitsWithoutFiles) {
  EXPECT_EQ(usable_cpus(machine), 16);
  EXPECT_EQ(usable_memory_bytes(machine), 64 * gibibyte);
}

TEST_F(MachineTest, TakesTheTightestLimitOnTheWayToItsGroup) {
  mount_version_2("/jobs/mine");
  root.write("sys/fs/cgroup/jobs/cpu.max", "400000 100000\n");
  root.write("sys/fs/cgroup/jobs/memory.max", "8589934592\n");
  root.write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/jobs/mine/memory.max", "2147483648\n");
  root.write("sys/fs/cgroup/jobs/other/cpu.max", "100000 100000\n");
  EXPECT_EQ(usable_cpus(machine), 4);
  EXPECT_EQ(usable_memory_bytes(machine), 2 * gibibyte);
}

TEST_F(MachineTest, RoundsAQuotaUpButNotPastTheAffinityMask) {
  mount_version_2("/");
  for (const auto& [quota, cpus] :
       {std::pair("25000 100000\n", 1), {"250000 100000\n", 3}, {"9223372036854775807 1\n", 16}}) {
    root.write("sys/fs/cgroup/cpu.max", quota);
    EXPECT_EQ(usable_cpus(machine), cpus) << quota;
  }
}

TEST_F(MachineTest, ReadsVersion1InsideAContainer) {
  root.write("proc/self/cgroup",
             "5:cpuset:/elsewhere\n4:memory:/pod a/b/c\n3:cpu,cpuacct:/pod a/b\n0::/\n");
  root.write(
      "proc/self/mountinfo",
      "40 30 0:35 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "41 30 0:36 /pod\\040a/b /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
      "42 30 0:37 /pod\\040a/b /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
      "43 30 0:38 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/c/memory.limit_in_bytes", "1073741824\n");
  EXPECT_EQ(usable_cpus(machine), 2);
  EXPECT_EQ(usable_memory_bytes(machine), gibibyte);

  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(usable_cpus(machine), 16);
}

TEST_F(MachineTest, PassesOverMalformedFiles) {
  mount_version_2("/../outside");
  root.write("sys/fs/outside/cpu.max", "100000 100000\n");
  for (const char* text : {"", "\n", "soon", "-5 100000", "0 0", "99999999999999999999999 1"}) {
    root.write("sys/fs/cgroup/cpu.max", text);
    root.write("sys/fs/cgroup/memory.max", text);
    EXPECT_EQ(usable_cpus(machine), 16) << text;
    EXPECT_EQ(usable_memory_bytes(machine), 64 * gibibyte) << text;
  }
  root.write("proc/self/cgroup", "nonsense\n\n:\n");
  root.write("proc/self/mountinfo", " - cgroup2 \n\n1 2 3 \\ \\9 - cgroup cpu\n");
  EXPECT_EQ(usable_cpus(machine), 16);
}

TEST(ThisMachine, FollowsTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(usable_cpus(this_machine()), 1);
    EXPECT_GT(usable_memory_bytes(this_machine()), 0);
  }).join();
}

}  // namespace
}  // namespace rung::detail
