#include "tasks/segment_anything/sam_decoder.h"

#include "media/objects/mask.h"

namespace headroom {
namespace {

// A point's label, as all exports number them.
constexpr float no_point = -1;
constexpr float top_left_corner = 2;
constexpr float bottom_right_corner = 3;

// SAM 2 falls back on its other answers where the single one is less stable than this.
constexpr float single_mask_margin = 0.05F;
constexpr double single_mask_stability = 0.98;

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

std::vector<MaskCandidates> read_candidates(const std::vector<Tensor>& outputs, int64_t count) {
  const auto refuse = [&] {
    return InputError("the decoder does not give masks and their scores for {} prompts: {}", count,
                      describe_tensors(outputs));
  };
  // Meta's export gives the masks twice, at the picture's size and then as they came.
  const auto masks = std::find_if(outputs.rbegin(), outputs.rend(), [](const Tensor& output) {
    return output.shape.size() >= 4 && output.size() > 0;
  });
  if (masks == outputs.rend()) throw refuse();
  const auto axes = masks->shape.rbegin();
  const Size size{static_cast<int>(axes[0]), static_cast<int>(axes[1])};
  const int64_t each = axes[2];
  const int64_t cells = axes[0] * axes[1];
  if (masks->size() != count * each * cells) throw refuse();

  const Tensor* scores = nullptr;
  const Tensor* presence = nullptr;
  const Tensor* pointers = nullptr;
  for (const Tensor& output : outputs) {
    if (output.shape.size() >= 4) continue;
    if (scores == nullptr && output.size() == count * each) {
      scores = &output;
    } else if (output.size() == count) {
      presence = &output;
    } else if (output.shape.size() == 3 && output.shape[0] == count && output.shape[1] == each) {
      pointers = &output;
    }
  }
  if (scores == nullptr) throw refuse();

  std::vector<MaskCandidates> all(count);
  for (int64_t prompt = 0; prompt < count; ++prompt) {
    MaskCandidates& candidates = all[prompt];
    candidates.scores = {floats_of(*scores) + prompt * each, static_cast<size_t>(each)};
    if (presence != nullptr) candidates.presence = floats_of(*presence)[prompt];
    for (int64_t index = prompt * each; index < (prompt + 1) * each; ++index) {
      candidates.masks.push_back({floats_of(*masks) + index * cells, size});
      if (pointers == nullptr) continue;
      const int64_t width = pointers->shape[2];
      candidates.pointers.emplace_back(floats_of(*pointers) + index * width, width);
    }
  }
  return all;
}

}  // namespace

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
  const std::vector<float> has_mask = {hints.mask.empty() ? 0.0F : 1.0F};
  const std::vector<float> image_size = {static_cast<float>(placement_.image.height),
                                         static_cast<float>(placement_.image.width)};
  const std::map<std::string, std::pair<Shape, std::span<const float>>> known = {
      {"point_coords", {{count, points, 2}, coordinates}},
      {"point_labels", {{count, points}, labels}},
      {"input_points", {{1, count, points, 2}, coordinates}},
      {"input_labels", {{1, count, points}, labels}},
      {"input_boxes", {{1, std::ssize(corners) / 4, 4}, corners}},
      {"mask_input", {mask_input_shape(specs_, grid), hints.mask}},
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
    tensors.push_back(float_tensor(spec.name, shape, values));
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

    const std::vector<Tensor> outputs =
        as_floats(runner_.graph(sam_decoder_graph).run(std::move(tensors)));
    const std::vector<MaskCandidates> all = read_candidates(outputs, std::ssize(batch));
    if (!upscaler_) upscaler_.emplace(all[0].masks[0].size, placement_, options_.padded);
    for (size_t index = 0; index < batch.size(); ++index) visit(batch[index], all[index]);
    runner_.clock().lap(postprocess_stage);
    prompts = prompts.subspan(batch.size());
  }
}

size_t SamDecoder::choose(const Prompt& prompt, const MaskCandidates& candidates) const {
  const bool single =
      candidates.first_alternative() > 0 && !prompt.is_ambiguous() &&
      (!is_sam2() || mask_stability(candidates.masks[0], single_mask_margin).value_or(1) >=
                         single_mask_stability);
  return single ? 0 : candidates.best_alternative();
}

Object SamDecoder::object(const Prompt& prompt, const MaskCandidates& candidates,
                          size_t index) const {
  Object object{.label = prompt.label,
                .score = candidates.scores[index],
                .mask = upscaler().mask(candidates.masks[index])};
  object.box = bounds(object.mask);
  return object;
}

std::vector<Object> SamDecoder::segment(std::span<const Prompt> prompts) {
  std::vector<Object> objects;
  decode(prompts, {}, [&](const Prompt& prompt, const MaskCandidates& candidates) {
    objects.push_back(object(prompt, candidates, choose(prompt, candidates)));
  });
  return objects;
}

}  // namespace headroom
