// What needs no Slurm. tests/cluster has the rest.

#include "executors/slurm/slurm.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "executors/slurm/srun.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

TEST(SlurmAllocation, CountsTheCpusMemoryAndGpusOfEachGroupOfNodes) {
  const std::vector<AllocatedNodes> groups = read_allocation(
      "JobId=7 JobName=Nodes=decoy\n"
      "   NumNodes=4 NumCPUs=15 NumTasks=4\n"
      "     Nodes=a[01-02] CPU_IDs=0-3,8 Mem=2048 GRES=gpu:a100:2(IDX:0,3),gpu:t4:1(IDX:4),nic:4\n"
      "     Nodes=b CPU_IDs=5 Mem=0 GRES=\n"
      "     Nodes=c CPU_IDs=0-3 Mem=1 GRES_IDX=gpu(IDX:0-1)\n"
      "   MinCPUsNode=1 MinMemoryNode=0\n");
  ASSERT_EQ(groups.size(), 3);
  EXPECT_EQ(groups[0].hosts, "a[01-02]");
  EXPECT_EQ(groups[0].each.cpu, 5);
  EXPECT_EQ(groups[0].each.gpu, 3);
  EXPECT_EQ(groups[0].each.memory_bytes, std::int64_t{2} << 30U);
  EXPECT_EQ(groups[1].each.cpu, 1);
  EXPECT_EQ(groups[1].each.gpu, 0);
  EXPECT_EQ(groups[1].each.memory_bytes, std::nullopt);
  EXPECT_EQ(groups[2].each.gpu, 2);
}

TEST(SlurmAllocation, KeepsThePartsOfAHeterogeneousJobApart) {
  const std::vector<AllocatedNodes> groups = read_allocation(
      "JobId=7 HetJobId=7 HetJobOffset=0 JobName=a\n"
      "     Nodes=a CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)\n"
      "   TresPerNode=gres:gpu:1,gres:nic:2\n\n"
      "JobId=8 HetJobId=7 HetJobOffset=1 JobName=a\n"
      "     Nodes=b CPU_IDs=0 Mem=1 GRES=gpu:a100:2(IDX:0-1)\n"
      "   TresPerNode=gres/disk:fast:10,gres/gpu:a100:2,gres/gpumem:4\n");
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].het_group, "0");
  EXPECT_EQ(groups[0].other_gres, "nic:2");
  EXPECT_EQ(groups[1].het_group, "1");
  EXPECT_EQ(groups[1].other_gres, "disk:fast:10,gpumem:4");
}

TEST(SlurmOptions, AStepGetsThoseThatLeaveItsShareAlone) {
  for (const char* option : {"--exclusive=user", "--exclus", "--mem-per-c=1G", "--time=5"}) {
    EXPECT_TRUE(is_only_for_jobs(option)) << option;
  }
  for (const char* option : {"--exclude=a", "--container-image=a", "--mem-bind=local"}) {
    EXPECT_FALSE(is_only_for_jobs(option)) << option;
  }
}

TEST(SlurmOptions, ThoseThatWouldCutAWorkerOffAreRefused) {
  EXPECT_NO_THROW(check_slurm_options({.arguments = {"--partition=a b", "--exclusive"}}));
  for (const char* option :
       {"--output=log", "--out=log", "--ntasks=2", "--label", "--jobid=7", "-p", "gpu", "--"}) {
    EXPECT_THAT([&] { check_slurm_options({.arguments = {option}}); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(option)));
  }
}

}  // namespace
}  // namespace rung::detail
