#include "tasks/features/features.h"

#include <cmath>
#include <numeric>

#include "media/image/drawing.h"
#include "tasks/array_folder.h"
#include "tasks/detection/decoder.h"
#include "tasks/gallery.h"

namespace headroom {
namespace {

class Features final : public Task {
 public:
  explicit Features(TaskSetup given) : Task(std::move(given)), gallery_(setup().render) {}

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    if (outputs.empty() || outputs[0].shape.size() < 2 || outputs[0].shape[0] != batch) {
      throw InputError("the model's first output is not features for a batch of {}: {}", batch,
                       describe_tensors(outputs));
    }
  }

  void process(std::span<const LoadedSample> batch, Stages& stages) override {
    const Prepared prepared = prepare(batch, stages);
    const Tensor output = as_floats(stages.run_main(prepared.input))[0];
    stages.lap(postprocess_stage);
    for (int64_t slot = 0; slot < std::ssize(batch); ++slot, ++count_) {
      Tensor one = output;
      one.shape.erase(one.shape.begin());
      one.strides = contiguous_strides(one.shape);
      one.data += slot * one.byte_size();
      if (setup().predictions) save_prediction(*setup().predictions, batch[slot].sample, one);
      if (const auto likeness = patch_likeness(one, prepared.placements[slot].input)) {
        gallery_.add(batch[slot].sample, "how like the whole picture each patch is", [&] {
          return side_by_side(batch[slot].image, colour_plane(likeness->view()));
        });
      }
    }
  }

  void report(TaskResults& record) const override {
    Outputs& outputs =
        record.outputs.emplace(Outputs{"features", count_, describe_preprocessing()});
    outputs.unscored_reason = setup().unscored_reason.value_or("features have no true answer");
    gallery_.report(outputs);
    if (setup().predictions) outputs.files.push_back(*setup().predictions);
  }

  void finish() override { gallery_.finish(); }

 private:
  // A transformer's tokens start with one for the whole picture, and end with one for each patch.
  std::optional<Plane> patch_likeness(const Tensor& tokens, Size input) const {
    const int patch = parameters().get<int>("patch_size");
    Plane likeness({input.width / patch, input.height / patch});
    const int64_t count = std::ssize(likeness.values);
    if (tokens.shape.size() != 2 || tokens.type != DataType::float32 || count == 0 ||
        tokens.shape[0] <= count)
      return {};
    const int64_t width = tokens.shape[1];
    const auto dot = [&](const float* a, const float* b) {
      return std::inner_product(a, a + width, b, 0.0F);
    };
    const float* whole = floats_of(tokens);
    const float* token = whole + (tokens.shape[0] - count) * width;
    for (float& value : likeness.values) {
      value = dot(whole, token) / std::sqrt(dot(token, token));
      token += width;
    }
    return likeness;
  }

  Gallery gallery_;
  int64_t count_ = 0;
};

}  // namespace

TaskType features_task() {
  const ParameterSpecs own = {{.name = "patch_size",
                               .type = ValueType::integer,
                               .help = "The side of a transformer's patches, for the pictures.",
                               .default_value = 14,
                               .min = 1,
                               .max = 1024}};
  return {.name = "features",
          .parameters = image_input_parameters() + own,
          .feeds_on = Content::pictures,
          .make_task = [](TaskSetup setup) -> std::unique_ptr<Task> {
            return std::make_unique<Features>(std::move(setup));
          },
          .model = {.hub_config = HubConfig::beside_exports}};
}

}  // namespace headroom
