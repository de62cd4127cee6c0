#include "tasks/text_to_image/text_to_image.h"

#include <cmath>

#include "support/given_outputs.h"
#include "tasks/generative_pipeline.h"

namespace headroom {
namespace {

// Stands in for the model. A picture has one grey level, 100 plus its seed. Outside the reference's
// precision it is lighter by the prompt's length, and the prompt "overflow" is not finite.
std::optional<Tensors> paint(const Graph& graph, const Tensors& request) {
  const std::string prompt(reinterpret_cast<const char*>(request.at(0).data), request[0].size());
  const bool is_reference = graph.spec().recipe.value("precision", "") == "fp32";
  const Tensor picture = Tensor::allocate("picture", DataType::uint8, {2, 4, 3});
  const double level = 100 + request.at(1).get(0) + (is_reference ? 0 : std::ssize(prompt));
  for (int64_t i = 0; i < picture.size(); ++i) picture.set(i, level);
  return Tensors{picture, floats({1}, {is_reference || prompt != "overflow" ? 1.0 : 0.0}),
                 floats({1}, {0})};
}

class TextToImage : public testing::Test {
 protected:
  TextToImage() {
    GraphSpec main;
    pipeline().plan({.settings = Parameters(Json{{"seed", 7}}), .examines = true}, main);
    runner_.emplace(Model{{main_graph, main}}, Device());
    runner_->graph().declare(pipeline().example(*runner_, nullptr));
    runner_->observe({.before = paint});
  }

  GenerativePipeline& pipeline() { return dynamic_cast<GenerativePipeline&>(*pipeline_); }

  Values draw(const std::string& prompt) {
    const Values inputs(text_value, prompt);
    const LoadedSample sample{{.name = prompt, .inputs = inputs}, inputs};
    LastResponse last;
    pipeline().submit({&sample, 1}, *runner_, last);
    return last.response.finish();
  }

  TaskResults score() {
    TaskResults results{.outputs = Outputs()};
    pipeline().annotate(results);
    pipeline().score(*runner_, results, {[](const std::string&) {}, [](double) {}});
    return results;
  }

 private:
  TaskType task_ = text_to_image_task();
  std::unique_ptr<Pipeline> pipeline_ = task_.make_pipeline(parameters_of(task_, "{}"));
  std::optional<Runner> runner_;
};

TEST_F(TextToImage, EachPromptTakesTheNextSeed) {
  for (const int seed : {7, 8}) {
    const Values outputs = draw("cat");
    const auto& picture = outputs.get<SharedImage>(image_value);
    EXPECT_EQ(picture.size(), (Size{4, 2}));
    EXPECT_THAT(picture.pixels->pixels, testing::Each(100 + seed + 3));
  }
}

// The pictures are 1 and 7 levels from their references, so the mean squared error is 25.
TEST_F(TextToImage, TheDistanceIsOverAllPixelsOfAllPictures) {
  draw("a");
  draw("a horse");
  const TaskResults results = score();
  EXPECT_DOUBLE_EQ(metric_of(results.quality, "pixel_rmse").value, 5);
  EXPECT_NEAR(metric_of(results.quality, "psnr_db").value, 20 * std::log10(255.0 / 5), 1e-9);
  EXPECT_THAT(collect(results.outputs.value().pictures, &Picture::name), ElementsAre("a horse"));
}

TEST_F(TextToImage, APictureThatIsNotFiniteIsAnErrorAndIsNamed) {
  draw("a");
  EXPECT_THROW(draw("overflow"), NonFiniteOutput);
  const TaskResults results = score();
  EXPECT_EQ(results.quality.value().non_finite_count, 1);
  EXPECT_THAT(results.output_check.value().non_finite, ElementsAre("overflow"));
}

}  // namespace
}  // namespace headroom
