// The search for a quality budget against a made-up model, whose layers' costs and gains are known.
#include "app/budget/recipe_search.h"

#include "optimize/optimizers.h"
#include "support/gtest.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class MadeUpModel final : public Bench {
 public:
  struct MadeUpLayer {
    double drop = 0;
    double float_ms = 1;
    double quantized_ms = 0.5;
  };

  Attempt screen(const Variant& variant, int /*heat*/) override {
    if (affordable_screens-- == 0) throw OutOfTime();
    return time_nodes(variant);
  }
  Attempt measure(const Variant& variant, int /*round*/, double /*expected_ms*/) override {
    return time_nodes(variant);
  }

  Attempt time_nodes(const Variant& variant) override {
    Record record{.timing = Timing{.p50_ms = 0}, .optimization = {{}}};
    OptimizationStep& step = record.optimization[0];
    for (const auto& [name, layer] : layers) {
      const bool is_lowered = is_quantized(variant, name);
      const double ms = is_lowered ? layer.quantized_ms : layer.float_ms;
      *record.timing->p50_ms += ms;
      record.layers.push_back(
          {.name = name, .precision = is_lowered ? "int8" : "fp32", .median_ms = ms});
      if (!is_lowered) continue;
      step.sha256 += name;
      step.worst_layers.push_back({name, "Conv", 30, -10 * std::log10(layer.drop + 1e-9)});
    }
    return {record};
  }

  Attempt score(const Variant& variant) override {
    const bool is_final =
        variant.scenario.dataset->parameters.get<std::string>("split_part") == "final";
    if (is_final) final_looks.push_back(variant.name);
    double drop = 0;
    for (const auto& [name, layer] : layers)
      drop += is_quantized(variant, name) ? layer.drop * (is_final ? final_factor : 1) : 0;
    Record record;
    record.outputs = Outputs{.count = 100};
    static_cast<QualityDrop&>(record.fidelity.emplace()) = {
        drop, std::array{drop - margin, drop + margin}, "Top-1"};
    return {record};
  }

  // Returns the search's summary, and leaves the layers that its winner keeps in `kept`.
  Search search(double max_drop) {
    RecipeSearch search({in_precision("fp32")}, {in_precision("int8")}, {}, max_drop, *this,
                        silent_);
    search.run();
    search.confirm();
    Scenario winner = search.winner()->variant.scenario;
    kept = recipe_of(winner).get<Texts>("keep_precision");
    return search.summary();
  }

  std::map<std::string, MadeUpLayer> layers = {{"a", {}}, {"b", {}}, {"c", {}}, {"d", {}}};
  double margin = 0.001;
  double final_factor = 1;
  int affordable_screens = INT_MAX;
  Texts kept;
  Texts final_looks;

 private:
  static Variant in_precision(const std::string& precision) {
    Variant variant{precision};
    variant.scenario.optimizers = {default_block(precision_optimizer())};
    variant.scenario.optimizers[0].parameters.set("precision", precision);
    variant.scenario.dataset = Block{"", Parameters(Json{{"split_part", "search"}})};
    return variant;
  }

  static bool is_quantized(const Variant& variant, const std::string& layer) {
    const Parameters& recipe = variant.scenario.optimizers[0].parameters;
    return recipe.get<std::string>("precision") == "int8" &&
           !contains(recipe.get<Texts>("keep_precision"), layer);
  }

  Progress silent_;
};

TEST(RecipeSearch, TakesTheDefaultIfItIsWithinTheBudget) {
  MadeUpModel model;
  model.layers["a"].drop = 0.004;
  const Search search = model.search(0.01);
  EXPECT_EQ(search.winner, "int8");
  EXPECT_EQ(search.quality_budget->verdict, "proven");
  EXPECT_DOUBLE_EQ(*search.quality_budget->speedup, 2);
  EXPECT_FALSE(search.quality_budget->needed_count);
}

TEST(RecipeSearch, KeepsTheLayersThatCostMostForTheTimeTheySave) {
  MadeUpModel model;
  // The worst layer saves so much time that two milder ones are the better ones to give up.
  model.layers = {{"heavy", {0.008, 100, 30}},
                  {"light", {0.007, 20, 10}},
                  {"lighter", {0.006, 20, 12}},
                  {"harmless", {0.0001, 20, 10}}};
  EXPECT_EQ(model.search(0.01).quality_budget->verdict, "proven");
  EXPECT_THAT(model.kept, ElementsAre("lighter", "light"));
}

TEST(RecipeSearch, BisectsToTheFewestLayers) {
  MadeUpModel model;
  model.layers.clear();
  for (int i = 0; i < 16; ++i) model.layers[fmt::format("{:02}", i)] = {0.001};
  model.margin = 0.0002;
  model.search(0.0115);
  EXPECT_EQ(model.kept.size(), 5);
}

TEST(RecipeSearch, ALayerThatIsSlowerQuantizedGoesBack) {
  MadeUpModel model;
  model.layers["c"].quantized_ms = 1.6;
  model.search(0.01);
  EXPECT_THAT(model.kept, ElementsAre("c"));
}

TEST(RecipeSearch, ASlowerRecipeNeverWins) {
  MadeUpModel model;
  for (auto& [name, layer] : model.layers) layer.quantized_ms = 0.99;
  const Search search = model.search(0.01);
  EXPECT_EQ(search.winner, "fp32");
  EXPECT_EQ(search.quality_budget->verdict, "none");
}

TEST(RecipeSearch, NamesTheClosestIfNoneIsWithinTheBudget) {
  MadeUpModel model;
  for (auto& [name, layer] : model.layers) layer.drop = 0.05;
  const Search search = model.search(0.01);
  EXPECT_EQ(search.winner, "fp32");
  EXPECT_THAT(*search.quality_budget->candidate, HasSubstr("3 layer(s) kept"));
  EXPECT_DOUBLE_EQ(*search.quality_budget->drop, 0.05);
}

TEST(RecipeSearch, TheFinalSamplesJudgeOneQuantizedRecipeAlone) {
  MadeUpModel model;
  model.layers["a"].drop = 0.004;
  model.final_factor = 5;
  const Search search = model.search(0.01);
  EXPECT_EQ(search.winner, "fp32");
  EXPECT_EQ(search.quality_budget->verdict, "refuted");
  EXPECT_DOUBLE_EQ(*search.quality_budget->drop, 0.02);
  EXPECT_THAT(model.final_looks,
              ElementsAre("int8, on the final samples", "fp32, on the final samples"));
}

TEST(RecipeSearch, SaysHowManySamplesWouldTell) {
  MadeUpModel model;
  model.margin = 0.029;
  const QualityBudget budget = model.search(0.01).quality_budget.value();
  EXPECT_EQ(budget.verdict, "likely");
  // The interval must be 2.9 times narrower, which takes 8.41 times as many as 100.
  EXPECT_EQ(budget.needed_count, 850);
}

TEST(RecipeSearch, HandsOverTheBestSoFarWhenTimeIsUp) {
  MadeUpModel model;
  model.layers["a"].drop = 0.0099;
  model.affordable_screens = 1;
  const Search search = model.search(0.01);
  EXPECT_TRUE(search.out_of_time);
  EXPECT_EQ(search.winner, "int8");
  EXPECT_THAT(model.kept, IsEmpty());
}

}  // namespace
}  // namespace headroom
