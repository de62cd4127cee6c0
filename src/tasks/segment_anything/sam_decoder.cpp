#include "tasks/segment_anything/sam_decoder.h"

#include "media/objects/mask.h"

namespace headroom {
namespace {

// A point's label, as all exports number them.
constexpr float no_point = -1;
constexpr float top_left_corner = 2;
constexpr float bottom_right_corner = 3;

// SAM 2 falls back on its other answers where the single one is less stable than this.
constexpr Stability single_mask_stability{0.05F, 0.98};

bool allows_shape(const TensorSpec& spec, const Shape& shape) {
  return !spec.shape || std::ranges::equal(*spec.shape, shape, [](int64_t declared, int64_t size) {
    return declared == dynamic_axis || declared == size;
  });
}

bool has_open_axis(const TensorSpec& spec, size_t axis) {
  return spec.shape && spec.shape->size() > axis && (*spec.shape)[axis] == dynamic_axis;
}

// Where the export does not say, SAM's masks are four times as fine as its embedding.
Shape mask_input_shape(const std::vector<TensorSpec>& specs, const Shape& grid) {
  const auto* spec = find_in(specs, "mask_input", &TensorSpec::name);
  const Shape declared = spec != nullptr ? spec->shape.value_or(Shape()) : Shape();
  const auto side = [&](size_t axis) {
    return declared.size() == 4 && declared[axis] > 0 ? declared[axis] : 4 * grid[axis];
  };
  return {1, 1, side(2), side(3)};
}

Size logits_size(const Tensor& masks) {
  return {static_cast<int>(masks.shape[2]), static_cast<int>(masks.shape[1])};
}

Tensor reshaped(Tensor tensor, Shape shape) {
  tensor.strides = contiguous_strides(shape);
  tensor.shape = std::move(shape);
  return tensor;
}

DecoderRun read_run(const Tensors& outputs, std::span<const Prompt> prompts, Runner& runner) {
  const int64_t count = std::ssize(prompts);
  const auto refuse = [&] {
    return InputError("the decoder does not give masks and their scores for {} prompts: {}", count,
                      describe_tensors(outputs));
  };
  // Meta's export gives the masks twice, at the picture's size and then as they came.
  const auto masks = std::find_if(outputs.rbegin(), outputs.rend(), [](const Tensor& output) {
    return output.shape.size() >= 4 && output.size() > 0 && is_floating(output.type);
  });
  if (masks == outputs.rend()) throw refuse();
  const auto axes = masks->shape.rbegin();
  const int64_t each = axes[2];
  if (masks->size() != count * each * axes[1] * axes[0]) throw refuse();

  DecoderRun run{prompts, {}, reshaped(*masks, {count * each, axes[1], axes[0]})};
  const Tensor* scores = nullptr;
  const Tensor* presence = nullptr;
  for (const Tensor& output : outputs) {
    if (output.shape.size() >= 4 || !is_floating(output.type)) continue;
    if (scores == nullptr && output.size() == count * each) {
      scores = &output;
    } else if (output.size() == count) {
      presence = &output;
    } else if (output.shape.size() == 3 && output.shape[0] == count && output.shape[1] == each) {
      run.pointers = reshaped(output, {count * each, output.shape[2]});
    }
  }
  if (scores == nullptr) throw refuse();

  run.fetched = runner.fetch(presence != nullptr ? Tensors{*scores, *presence} : Tensors{*scores});
  for (int64_t prompt = 0; prompt < count; ++prompt) {
    run.answers.push_back(
        {{floats_of(run.fetched[0]) + prompt * each, static_cast<size_t>(each)}, prompt * each});
    if (presence != nullptr) run.answers.back().presence = floats_of(run.fetched[1])[prompt];
  }
  return run;
}

}  // namespace

Tensors run_within_sam(Runner& runner, const char* graph, Tensors inputs) {
  Graph& own = runner.graph(graph);
  return runner.shares_device_memory() ? own.run_on_device(std::move(inputs))
                                       : own.run(std::move(inputs));
}

Tensor float_tensor(std::string name, Shape shape, std::span<const float> values) {
  Tensor tensor = Tensor::allocate(std::move(name), DataType::float32, std::move(shape));
  if (!values.empty() && std::ssize(values) != tensor.size()) {
    throw InputError("SAM's input '{}' should be {}, but the graphs give {} values for it",
                     tensor.name, to_string(tensor.shape), values.size());
  }
  std::ranges::copy(values, reinterpret_cast<float*>(tensor.data));
  return tensor;
}

size_t MaskCandidates::best_alternative() const {
  return std::ranges::max_element(scores.subspan(first_alternative())) - scores.begin();
}

SamDecoder::SamDecoder(Runner& runner, std::vector<Tensor> features, const Placement& placement,
                       Options options)
    : runner_(runner),
      specs_(runner.graph(sam_decoder_graph).inputs()),
      features_(std::move(features)),
      placement_(placement),
      options_(options) {
  const auto width = [](const Tensor& feature) { return feature.shape.back(); };
  embedding_ = std::ranges::min_element(features_, {}, width) - features_.begin();
  if (!takes("point_coords") && !takes("input_points")) {
    throw InputError("the decoder is not SAM's: it has no input 'point_coords' or 'input_points'");
  }
}

bool SamDecoder::takes(std::string_view input) const {
  return contains(specs_, input, &TensorSpec::name);
}

size_t SamDecoder::batch_for(const Prompt& prompt) const {
  const bool batches = all_of(specs_, [&](const TensorSpec& spec) {
    if (spec.name == "point_coords") return has_open_axis(spec, 0);
    if (spec.name == "input_points") return has_open_axis(spec, 1) && !prompt.box;
    // Exports that want one of these for each prompt do not broadcast it rightly.
    return spec.name != "has_mask_input" || !has_open_axis(spec, 0);
  });
  return batches ? options_.batch : 1;
}

// x and y in the model's input, and the label. A box comes first, as its corners.
std::vector<std::array<float, 3>> SamDecoder::labelled_points(const Prompt& prompt) const {
  std::vector<std::array<float, 3>> points;
  const auto add = [&](double x, double y, float label) {
    const auto& [left, top, size] = placement_.window;
    points.push_back({static_cast<float>(left + x * size.width / placement_.image.width),
                      static_cast<float>(top + y * size.height / placement_.image.height), label});
  };
  if (prompt.box) {
    add(prompt.box->x, prompt.box->y, top_left_corner);
    add(prompt.box->right(), prompt.box->bottom(), bottom_right_corner);
  }
  for (const PromptPoint& point : prompt.points) add(point.x, point.y, point.inside ? 1 : 0);
  // SAM 1 was trained with this in a box's place. Only Meta's export leaves adding it to us.
  const bool needs_filler = !prompt.box && !is_sam2() && takes("point_coords");
  if (needs_filler || points.empty()) points.push_back({0, 0, no_point});
  return points;
}

const Tensor& SamDecoder::feature_for(const TensorSpec& input, std::vector<bool>& taken) const {
  for (const bool by_name : {true, false}) {
    for (size_t index = 0; index < features_.size(); ++index) {
      const Tensor& feature = features_[index];
      if (taken[index] || !allows_shape(input, feature.shape)) continue;
      if (by_name && feature.name != input.name) continue;
      taken[index] = true;
      return feature;
    }
  }
  throw InputError("the decoder's input '{}' ({}) is no prompt, and no output of the encoder: {}",
                   input.name, input.shape ? to_string(*input.shape) : "any shape",
                   describe_tensors(features_));
}

std::vector<Tensor> SamDecoder::inputs(std::span<const Prompt> prompts,
                                       const DecoderHints& hints) const {
  const bool boxes_apart = takes("input_points");
  if (boxes_apart && prompts[0].box && !takes("input_boxes")) {
    throw InputError("this export of the decoder takes points alone, and a prompt has a box");
  }
  std::vector<float> coordinates;
  std::vector<float> labels;
  std::vector<float> corners;
  for (const Prompt& prompt : prompts) {
    for (const auto& [x, y, label] : labelled_points(prompt)) {
      const bool apart = boxes_apart && label >= top_left_corner;
      std::vector<float>& list = apart ? corners : coordinates;
      list.insert(list.end(), {x, y});
      if (!apart) labels.push_back(label);
    }
  }

  const int64_t count = std::ssize(prompts);
  const int64_t points = std::ssize(labels) / count;
  const Shape& grid = features_[embedding_].shape;
  const std::vector<float> has_mask = {hints.mask ? 1.0F : 0.0F};
  const std::vector<float> image_size = {static_cast<float>(placement_.image.height),
                                         static_cast<float>(placement_.image.width)};
  const std::map<std::string, std::pair<Shape, std::span<const float>>> known = {
      {"point_coords", {{count, points, 2}, coordinates}},
      {"point_labels", {{count, points}, labels}},
      {"input_points", {{1, count, points, 2}, coordinates}},
      {"input_labels", {{1, count, points}, labels}},
      {"input_boxes", {{1, std::ssize(corners) / 4, 4}, corners}},
      {"mask_input", {mask_input_shape(specs_, grid), {}}},
      {"has_mask_input", {{1}, has_mask}},
      {"orig_im_size", {{2}, image_size}},
      {"attention_similarity", {{1, 1, 1, grid[2] * grid[3]}, hints.similarity}},
      {"target_embedding", {{1, 1, 1, grid[1]}, hints.target}}};

  std::vector<Tensor> tensors;
  std::vector<bool> taken(features_.size());
  for (const TensorSpec& spec : specs_) {
    const auto* entry = find_value(known, spec.name);
    if (entry == nullptr) {
      tensors.push_back(feature_for(spec, taken));
      continue;
    }
    const auto& [shape, values] = *entry;
    if (!allows_shape(spec, shape)) {
      throw InputError("the decoder's input '{}' is fixed at {}, and this prompt needs {}",
                       spec.name, to_string(spec.shape.value()), to_string(shape));
    }
    if (!values.empty()) {
      tensors.push_back(runner_.place(float_tensor(spec.name, shape, values).copy_as(spec.type)));
      continue;
    }
    tensors.push_back(runner_.zeros(spec.type, shape));
    if (spec.name != "mask_input" || !hints.mask) continue;
    if (hints.mask->size() != element_count(shape)) {
      throw InputError(
          "SAM's input 'mask_input' should be {}, but the graphs give {} values for it",
          to_string(shape), hints.mask->size());
    }
    runner_.copy(*hints.mask, tensors.back());
  }
  return tensors;
}

void SamDecoder::decode(std::span<const Prompt> prompts, const DecoderHints& hints,
                        const Visitor& visit) {
  while (!prompts.empty()) {
    // Filling up a prompt with more points would change its answer.
    const auto like_first = [&](const Prompt& prompt) {
      return prompt.points.size() == prompts[0].points.size() &&
             prompt.box.has_value() == prompts[0].box.has_value();
    };
    const auto most = prompts.first(std::min(batch_for(prompts[0]), prompts.size()));
    const std::span<const Prompt> batch(most.begin(), std::ranges::find_if_not(most, like_first));
    largest_batch_ = std::max(largest_batch_, batch.size());
    std::vector<Tensor> tensors = inputs(batch, hints);
    runner_.clock().lap(preprocess_stage);

    const Tensors outputs =
        as_floats(run_within_sam(runner_, sam_decoder_graph, std::move(tensors)));
    visit(read_run(outputs, batch, runner_));
    runner_.clock().lap(postprocess_stage);
    prompts = prompts.subspan(batch.size());
  }
}

int64_t SamDecoder::choose(const DecoderRun& run, size_t prompt) const {
  const MaskCandidates& candidates = run.answers[prompt];
  const auto is_stable = [&] {
    const Size cells = logits_size(run.masks);
    const Window whole{0, 0, cells};
    const MaskPlanes as_they_are{run.masks, false, {cells, cells, whole, whole, cells}};
    const std::array request{MaskRequest{candidates.first}};
    return !runner_.masks().draw(as_they_are, request, single_mask_stability).at(0).runs.empty();
  };
  const bool single = candidates.first_alternative() > 0 && !run.prompts[prompt].is_ambiguous() &&
                      (!is_sam2() || is_stable());
  return candidates.first + (single ? 0 : static_cast<int64_t>(candidates.best_alternative()));
}

std::vector<Mask> SamDecoder::draw(const DecoderRun& run, std::span<const int64_t> rows,
                                   Stability stability) const {
  // SAM 1 resizes to its input and cuts off the padding. SAM 2 reaches the picture in one step.
  const Size cells = logits_size(run.masks);
  const MaskGeometry geometry{cells,
                              options_.padded ? placement_.input : cells,
                              options_.padded ? placement_.window : Window{0, 0, cells},
                              {0, 0, placement_.image},
                              placement_.image};
  const auto requests = collect(rows, [](int64_t row) { return MaskRequest{row}; });
  return runner_.masks().draw({run.masks, false, geometry}, requests, stability);
}

std::vector<Object> SamDecoder::objects(const DecoderRun& run,
                                        std::span<const int64_t> rows) const {
  std::vector<Object> objects;
  for (Mask& mask : draw(run, rows)) {
    const size_t prompt = objects.size();
    const MaskCandidates& candidates = run.answers[prompt];
    objects.push_back({run.prompts[prompt].label,
                       candidates.scores[rows[prompt] - candidates.first], bounds(mask),
                       std::move(mask)});
  }
  return objects;
}

std::vector<Object> SamDecoder::segment(std::span<const Prompt> prompts) {
  std::vector<Object> found;
  decode(prompts, {}, [&](const DecoderRun& run) {
    std::vector<int64_t> rows(run.prompts.size());
    for (size_t prompt = 0; prompt < rows.size(); ++prompt) rows[prompt] = choose(run, prompt);
    append(found, objects(run, rows));
  });
  return found;
}

}  // namespace headroom
