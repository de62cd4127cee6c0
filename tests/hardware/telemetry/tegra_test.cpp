#include "hardware/telemetry/tegra_sensor.h"
#include "support/gtest.h"
#include "support/tree.h"

namespace headroom {
namespace {

struct Board {
  std::string tree;
  double watts;
  std::string rails;
  Number load;
  double gpu_mhz;
  Number memory_mhz;
  double celsius;
  std::string mode;
};

TelemetrySample read(const Tree& tree) {
  TelemetrySample sample;
  TegraSensor(tree.files()).read(sample);
  return sample;
}

TEST(TegraSensor, ReadsEveryGeneration) {
  const std::vector<Board> boards = {
      {"nano", 6.2, "(POM_5V_IN)", 73.5, 921.6, 1600, 45.5, "MAXN"},
      {"tx2", 9.1, "(VDD_IN)", 73.5, 1300.5, {}, 46.5, "MAXN"},
      {"agx_xavier", 22, "(GPU + CPU + SOC + CV + VDDRQ + SYS5V)", 73.5, 1377, 2133, 51, "MAXN"},
      {"xavier_nx", 12, "(VDD_IN)", 73.5, 1109.25, {}, 49.5, "MODE_20W_6CORE"},
      {"orin_nano", 15, "(VDD_IN)", 73.5, 1020, {}, 54.5, "MAXN_SUPER"},
      {"agx_orin", 30, "(VDD_GPU_SOC + VDD_CPU_CV + VIN_SYS_5V0)", 73.5, 1300.5, 3199, 60.5,
       "MAXN"},
      {"thor", 80, "(VDD_GPU + VDD_CPU_SOC_MSS + VIN_SYS_5V0)", {}, 1575, 4266, 62, "MAXN"}};
  for (const Board& board : boards) {
    SCOPED_TRACE(board.tree);
    const Tree tree(board.tree);
    const TelemetrySample sample = read(tree);
    EXPECT_NEAR(sample.power_w.value(), board.watts, 1e-9);
    EXPECT_THAT(TegraSensor(tree.files()).power_source().value(), HasSubstr(board.rails));
    EXPECT_NEAR(sample.gpu_load_percent.value_or(-1), board.load.value_or(-1), 1e-9);
    EXPECT_NEAR(sample.gpu_clock_mhz.value(), board.gpu_mhz, 1e-9);
    EXPECT_NEAR(sample.memory_clock_mhz.value_or(-1), board.memory_mhz.value_or(-1), 1e-9);
    EXPECT_NEAR(sample.temperature_c.value(), board.celsius, 1e-9);
    EXPECT_EQ(sample.power_mode, board.mode);
  }
}

TEST(TegraSensor, ThorsCarrierBoardNeverPassesForTheModule) {
  const Tree tree("thor");
  tree.remove("sys/bus/i2c/drivers/ina3221");
  EXPECT_EQ(read(tree).power_w, std::nullopt);
}

TEST(TegraSensor, ARailThatCannotBeReadMakesTheTotalUnknownNotSmaller) {
  const Tree tree("agx_orin");
  tree.write("sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr2_input", "");
  EXPECT_EQ(read(tree).power_w, std::nullopt);
  EXPECT_EQ(TegraSensor(tree.files()).power_source(), std::nullopt);
  EXPECT_TRUE(read(tree).gpu_clock_mhz);
}

TEST(TegraSensor, MissingNodesAreUnknownNotZero) {
  const Tree tree("orin_nano");
  tree.remove("sys");
  tree.write("sys/devices/virtual/thermal/thermal_zone0/type", "cv0-thermal");
  tree.write("sys/devices/virtual/thermal/thermal_zone0/temp", "-256000");
  const TelemetrySample sample = read(tree);
  EXPECT_FALSE(sample.power_w || sample.gpu_load_percent || sample.gpu_clock_mhz ||
               sample.temperature_c);
}

TEST(TegraSensor, FollowsChangesWhileItRuns) {
  const Tree tree("agx_orin");
  TegraSensor sensor(tree.files());
  tree.write("var/lib/nvpmodel/status", "pmode:0002");
  tree.write("sys/class/devfreq/17000000.gpu/cur_freq", "612000000");
  TelemetrySample sample;
  sensor.read(sample);
  EXPECT_EQ(sample.power_mode, "MODE_30W");
  EXPECT_NEAR(sample.gpu_clock_mhz.value(), 612, 1e-9);
}

}  // namespace
}  // namespace headroom
