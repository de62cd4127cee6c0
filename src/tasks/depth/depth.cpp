#include "tasks/depth/depth.h"

#include <cmath>
#include <cstring>

#include "media/image/drawing.h"
#include "tasks/array_folder.h"
#include "tasks/depth/depth_tally.h"
#include "tasks/detection/decoder.h"
#include "tasks/gallery.h"

namespace headroom {
namespace {

class Depth final : public Task {
 public:
  explicit Depth(TaskSetup given)
      : Task(std::move(given)),
        kind_(depth_kind_named(parameters().get<std::string>("depth_kind"))),
        tally_(kind_, parameters()),
        gallery_(setup().render) {
    if (const auto mode = parameters().get<std::string>("resize_mode"); takes_centre(mode))
      throw InputError("depth is for the whole picture, so resize_mode cannot be {}", mode);
  }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const Text wanted = parameters().find<std::string>("output_name");
    for (output_ = 0; output_ < outputs.size(); ++output_) {
      const Tensor& output = outputs[output_];
      if (wanted.value_or(output.name) == output.name && map_size(output, batch)) return;
    }
    throw InputError("the model has no output {}with a map of depth for a batch of {}: {}",
                     wanted ? fmt::format("'{}' ", *wanted) : "", batch, describe_tensors(outputs));
  }

  void process(std::span<const LoadedSample> batch, Stages& stages) override {
    const Prepared prepared = prepare(batch, stages);
    const Tensor output = as_floats(stages.run_main(prepared.input)).at(output_);
    const Size size = map_size(output, prepared.input.shape[0]).value();
    for (int64_t slot = 0; slot < std::ssize(batch); ++slot) {
      const PlaneView map{floats_of(output) + slot * size.width * size.height, size};
      const Plane depth = to_image(map, prepared.placements[slot]);
      stages.lap(postprocess_stage);
      take(batch[slot], depth);
      stages.skip();
    }
  }

  void report(TaskResults& record) const override {
    Outputs& outputs = record.outputs.emplace(Outputs{"depth", count_, describe_preprocessing()});
    gallery_.report(outputs);
    if (setup().predictions) outputs.files.push_back(*setup().predictions);
    if (tally_.count() == 0) {
      outputs.unscored_reason = setup().unscored_reason.value_or("the dataset has no true depth");
      note_non_finite(non_finite_count_, record);
      return;
    }
    Quality& quality = record.quality.emplace();
    quality.task = outputs.task;
    quality.preprocessing = describe_preprocessing();
    quality.non_finite_count = non_finite_count_;
    tally_.write(quality);
  }

  void finish() override { gallery_.finish(); }

  Remainder look(Scene& scene) override {
    const auto [input, placement] = scene.fit();
    return [this, outputs = scene.run_main(input), batch = input.shape[0], at = placement] {
      const Tensor output = as_floats(outputs).at(output_);
      const PlaneView map =
          without_padding({floats_of(output), map_size(output, batch).value()}, at);
      Result result{.depth = Plane(map.size)};
      for (int y = 0; y < map.size.height; ++y)
        std::copy_n(map.row(y), map.size.width, result.depth.row(y));
      return result;
    };
  }

  Legend legend() const override { return {.kind = ResultKind::depth, .depth_kind = kind_}; }

 private:
  // Axes of size 1 do not count.
  static std::optional<Size> map_size(const Tensor& output, int64_t batch) {
    Shape axes = output.shape;
    std::erase(axes, 1);
    if (batch > 1 && !axes.empty() && axes[0] == batch) axes.erase(axes.begin());
    if (axes.size() != 2 || output.size() != batch * axes[0] * axes[1] || output.size() == 0)
      return {};
    return Size{static_cast<int>(axes[1]), static_cast<int>(axes[0])};
  }

  // The few pixels that `native` adds stay in, as in the pipeline that the models come with.
  PlaneView without_padding(PlaneView map, const Placement& placement) const {
    if (const auto mode = parameters().get<std::string>("resize_mode");
        mode == "letterbox" || mode == "pad") {
      const auto scaled = [](int at, int to, int from) {
        return static_cast<int>(int64_t{at} * to / from);
      };
      const auto& [left, top, size] = placement.window;
      const Size input = placement.input;
      map = map.part({scaled(left, map.size.width, input.width),
                      scaled(top, map.size.height, input.height),
                      {std::max(1, scaled(size.width, map.size.width, input.width)),
                       std::max(1, scaled(size.height, map.size.height, input.height))}});
    }
    return map;
  }

  Plane to_image(PlaneView map, const Placement& placement) const {
    const auto name = parameters().get<std::string>("output_interpolation");
    return resize(without_padding(map, placement), placement.image,
                  name == "bicubic"    ? Interpolation::bicubic
                  : name == "bilinear" ? Interpolation::bilinear
                                       : Interpolation::bilinear_aligned_corners);
  }

  void take(const LoadedSample& loaded, const Plane& depth) {
    ++count_;
    if (setup().on_answer) setup().on_answer({.depth = depth});
    if (!std::ranges::all_of(depth.values, [](float value) { return std::isfinite(value); }))
      ++non_finite_count_;
    std::string caption = "brighter is nearer";
    if (const auto errors = score(loaded, depth))
      caption += fmt::format("; AbsRel {:.3f}, δ1 {:.1f}%", errors->abs_rel, 100 * errors->delta1);
    gallery_.add(loaded.sample, caption,
                 [&] { return side_by_side(loaded.image, colour_depth(depth, kind_)); });
    if (!setup().predictions) return;
    const Tensor tensor =
        Tensor::allocate("", DataType::float32, {depth.size.height, depth.size.width});
    std::memcpy(tensor.data, depth.values.data(), tensor.byte_size());
    save_prediction(*setup().predictions, loaded.sample, tensor);
  }

  std::optional<DepthErrors> score(const LoadedSample& loaded, const Plane& depth) {
    if (!loaded.sample.truth || setup().unscored_reason) return {};
    return tally_.add(depth, loaded.sample.truth(depth.size).depth);
  }

  DepthKind kind_;
  DepthTally tally_;
  Gallery gallery_;
  size_t output_ = 0;
  int64_t count_ = 0;
  int64_t non_finite_count_ = 0;
};

}  // namespace

TaskType depth_task() {
  using enum ValueType;
  const ParameterSpecs own = {
      {.name = "depth_kind",
       .help = "What the model gives: metres, or depth or its inverse up to a scale and a shift, "
               "which are fitted before scoring.",
       .default_value = "relative_inverse",
       .choices = depth_kind_names},
  };
  const ParameterSpecs output = {
      {.name = "output_interpolation",
       .help = "How the map is brought to the picture's size.",
       .default_value = "bicubic",
       .choices = {"bicubic", "bilinear", "bilinear_aligned_corners"}},
      {"output_name", text, "The output with the depth. By default the first that fits."}};
  return {.name = "depth",
          .parameters = image_input_parameters() + own + depth_range_parameters() + output,
          .feeds_on = Content::pictures,
          .make_task = [](TaskSetup setup) -> std::unique_ptr<Task> {
            return std::make_unique<Depth>(std::move(setup));
          },
          .model = {.hub_config = HubConfig::beside_exports}};
}

}  // namespace headroom
