#include "hardware/platform/host.h"

#include "hardware/platform/nvpmodel.h"
#include "support/gtest.h"
#include "support/tree.h"

namespace headroom {
namespace {

PlatformInfo confirm(const Tree& tree, const Json& wanted = Json::object(),
                     const std::optional<GpuInfo>& gpu = {}) {
  return confirm_platform(block_with(platform_types()[0], Parameters(wanted)).parameters, Catalog(),
                          tree.files(), gpu)
      .value();
}

TEST(Host, IsKnownByItsModuleWhateverItsModelSays) {
  for (const auto& [tree, name] : {std::pair("nano", "jetson_nano"),
                                   {"tx2", "jetson_tx2"},
                                   {"xavier_nx", "jetson_xavier_nx"},
                                   {"agx_xavier", "jetson_agx_xavier"},
                                   {"orin_nano", "jetson_orin_nano_super_8gb"},
                                   {"agx_orin", "jetson_agx_orin_64gb"},
                                   {"thor", "jetson_thor_devkit"}}) {
    EXPECT_EQ(confirm(Tree(tree)).name, name);
  }
  EXPECT_EQ(describe_host(Tree("agx_orin").files()).l4t_version, "36.3.0");
}

TEST(Host, PeaksFollowTheModeThatItIsIn) {
  const Tree tree("agx_orin");
  EXPECT_NEAR(confirm(tree).peak_tops->at("int8_sparse"), 170.5, 0.1);
  tree.write("var/lib/nvpmodel/status", "pmode:0002");
  EXPECT_EQ(confirm(tree).mode, "MODE_30W");
  EXPECT_NEAR(confirm(tree).peak_tops->at("int8_sparse"), 40.1, 0.1);
}

TEST(Host, AUsersOwnModeTakesItsClockFromTheBoardAndItsSmsFromCuda) {
  const Tree tree("agx_orin");
  tree.write("etc/nvpmodel.conf",
             "<POWER_MODEL ID=9 NAME=MINE>\r\nGPU MAX_FREQ 1000000000 # quiet\r\n");
  tree.write("var/lib/nvpmodel/status", "pmode:0009");
  const PlatformInfo platform = confirm(tree, Json::object(), GpuInfo{.sm_count = 10});
  EXPECT_EQ(platform.mode, "MINE");
  EXPECT_NEAR(platform.peak_tops->at("fp16"), 10 * 2.048, 1e-9);
}

TEST(Host, AModeOfUnknownClockHasNoPeak) {
  const Tree tree("thor");
  tree.write("var/lib/nvpmodel/status", "pmode:0007");
  EXPECT_EQ(confirm(tree).peak_tops, std::nullopt);
}

TEST(Host, AnotherPlatformOrModeIsRefusedWithTheWayOut) {
  const Tree tree("orin_nano");
  EXPECT_THAT([&] { confirm(tree, {{"name", "jetson_orin_nano_8gb"}}); },
              testing::ThrowsMessage<MachineError>(testing::AllOf(
                  HasSubstr("is jetson_orin_nano_super_8gb"), HasSubstr("--platform host"))));
  EXPECT_THAT([&] { confirm(tree, {{"mode", "25w"}}); },
              testing::ThrowsMessage<MachineError>(HasSubstr("sudo nvpmodel -m 1")));
  EXPECT_EQ(confirm(tree, {{"name", "jetson_orin_nano_super_8gb"}, {"mode", "2"}}).mode,
            "MAXN_SUPER");
}

TEST(Nvpmodel, ParameterBlocksAreNotTakenForModes) {
  const NvpmodelConf conf = parse_nvpmodel_conf(
      "# < POWER_MODEL ID=id NAME=name >\n< POWER_MODEL ID=5 NAME=A >\nGPU MAX_FREQ -1\n"
      "<PARAM TYPE=CLOCK NAME=GPU >\nGPU MAX_FREQ 7\n<>\n< PM_CONFIG DEFAULT=5 >");
  ASSERT_EQ(conf.modes.size(), 1U);
  EXPECT_EQ(conf.modes[0].settings.at("GPU MAX_FREQ"), -1);
  EXPECT_EQ(conf.default_id, 5);
}

}  // namespace
}  // namespace headroom
