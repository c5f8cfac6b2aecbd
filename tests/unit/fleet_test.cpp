// Telling a bad kernel from a bad card.

#include "diagnose/fleet.h"

#include "checks.h"
#include "diagnose/health.h"

namespace culprit::testing {
namespace {

FleetFault fault(std::string gpu, std::vector<std::string> suspects) {
  const bool certain = suspects.size() == 1;
  return {.gpu = std::move(gpu), .suspects = std::move(suspects), .certain = certain};
}

std::string conclusion(const std::vector<FleetFault>& faults) { return summarize_fleet(faults).conclusion; }

TEST(Fleet, AKernelThatSeveralFaultsShareStandsOutFromItsBystanders) {
  const std::vector faults{fault("A", {"sort", "gather"}), fault("B", {"scan", "gather"}),
                           fault("C", {"gather"})};
  EXPECT_EQ(summarize_fleet(faults).kernels, std::vector<std::string>(3, "gather"));
  EXPECT_EQ(conclusion(faults), "gather was in flight at faults on 3 GPUs, which points away from the cards");
}

TEST(Fleet, AKernelThatIsGuiltyOnHealthyGpusComesBeforeOneBadCard) {
  std::vector faults{fault("A", {"sort"}), fault("B", {"sort"}), fault("C", {"sort"})};
  faults[0].bad_hardware = true;
  EXPECT_EQ(conclusion(faults), "suspect the kernel: sort failed on 2 GPUs");
}

TEST(Fleet, ManyKernelsOnOneGpuPointAtTheCard) {
  EXPECT_EQ(conclusion({fault("A", {"sort"}), fault("A", {"scan"}), fault("A", {"gather"})}),
            "suspect the card: 3 different kernels failed on A");
}

TEST(Fleet, OneKernelOnOneGpuAccusesNeither) {
  EXPECT_FALSE(has(conclusion({fault("A", {"sort"}), fault("A", {"sort"})}), "suspect"));
  EXPECT_FALSE(has(conclusion({fault("A", {"sort"})}), "suspect"));
  EXPECT_FALSE(has(conclusion({fault("A", {"sort"}), fault("B", {"scan"})}), "suspect"));
}

TEST(Fleet, ADrillAccusesNothing) {
  std::vector faults{fault("A", {"sort"}), fault("B", {"sort"})};
  for (FleetFault& drill : faults) drill.injected = true;
  EXPECT_EQ(conclusion(faults), "every fault was injected");
}

TEST(Fleet, OnlyWhatAProgramCannotCausePointsAtHardware) {
  using Xids = std::vector<uint32_t>;
  EXPECT_FALSE(points_at_hardware({.corrected_errors = 5, .retired_pages = 1, .xids = Xids{31, 43}}));
  EXPECT_TRUE(points_at_hardware({.uncorrected_errors = 1}));
  EXPECT_TRUE(points_at_hardware({.xids = Xids{31, 79}}));
  EXPECT_EQ(describe(Health{.corrected_errors = 5, .uncorrected_errors = 0, .xids = Xids{}}),
            "ECC errors: 5 corrected, 0 uncorrected; retired pages: unknown; no Xid");
  std::vector faults{fault("A", {"sort"}), fault("B", {"sort"})};
  faults[1].bad_hardware = true;
  EXPECT_TRUE(has(conclusion(faults), "hardware errors on B"));
}

}  // namespace
}  // namespace culprit::testing
