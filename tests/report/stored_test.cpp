// The Records in stored/ are as earlier releases wrote them, with their long series thinned out.
#include <set>

#include "base/text.h"
#include "record/record.h"
#include "record/serialize.h"
#include "report/page.h"
#include "support/gtest.h"

namespace headroom {
namespace {

const fs::path stored_folder = fs::path(TEST_DATA) / "report/stored";

TEST(StoredRecords, KeepEveryValueAndRender) {
  std::set<std::string> kinds;
  for (const fs::path& path : fs::directory_iterator(stored_folder)) {
    const Json stored = parse_json(read_file(path, mebibyte), path.string());
    const Record record = read_record(stored, path.string());
    const std::string text = record_text(record);
    const Json written = parse_json(text, "the copy");
    // The patch from the stored Record to the written one may only add keys to objects.
    for (const Json& change : Json::diff(stored, written)) {
      EXPECT_EQ(change["op"], "add") << path << change;
      EXPECT_FALSE(change["path"].get<std::string>().ends_with("/-")) << path << change;
    }
    EXPECT_EQ(record_text(read_record(written, "the copy")), text) << path;
    const Page page = make_page(record);
    const auto metric = headline(record.quality);
    for (const auto render : {render_html, render_markdown, render_summary}) {
      const std::string shown = render(page);
      EXPECT_TRUE(!metric || contains(shown, format_metric(*metric))) << path;
    }
    kinds.insert(record.kind);
  }
  EXPECT_THAT(kinds, testing::UnorderedElementsAre(
                         "benchmark", "cache", "callable", "comparison", "doctor", "estimate",
                         "flow", "import", "optimization", "platforms", "predictions", "probe",
                         "program", "scenario", "search", "suite"));
}

TEST(StoredRecords, HaveTheirMetricsDescribed) {
  const std::map<std::string, Metric> headlines = {
      {"classification", {"top1", "Top-1", fraction_unit}},
      {"detection", {"ap", "Box AP", fraction_unit}},
      {"segmentation", {"ap", "Mask AP", fraction_unit}},
      {"pose", {"ap", "Keypoint AP", fraction_unit}},
      {"segment-anything", {"mean_iou", "Mean IoU", fraction_unit}},
      {"depth", {"delta1", "δ1", fraction_unit}},
      {"text-generation", {.key = "perplexity", .label = "Perplexity", .higher_is_better = false}},
      {"text-to-image", {"psnr_db", "PSNR", "dB"}}};
  for (const auto& [task, expected] : headlines) {
    const Quality quality = load_record(stored_folder / ("v1-" + task + ".json")).quality.value();
    const Metric& first = quality.metrics.at(0);
    EXPECT_EQ(std::tie(first.key, first.label, first.unit, first.higher_is_better),
              std::tie(expected.key, expected.label, expected.unit, expected.higher_is_better));
    EXPECT_EQ(quality.count_unit, task == "text-generation" ? "token" : "sample");
  }
  EXPECT_EQ(load_record(stored_folder / "v1-detection.json").quality.value().unscored_classes,
            std::vector<std::string>{"dog"});
  const Record optimized = load_record(stored_folder / "v1-depth.json");
  EXPECT_EQ(optimized.sides.at(0).quality.value().unit, fraction_unit);
  EXPECT_EQ(optimized.fidelity.value().quality_unit, fraction_unit);
  // This one's sides have only `top1`.
  EXPECT_EQ(load_record(stored_folder / "v1-optimization.json").sides.at(0).quality.value().label,
            "Top-1");
}

}  // namespace
}  // namespace headroom
