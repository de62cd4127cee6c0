#include "tasks/segment_anything/sam_track.h"

namespace headroom {
namespace {

constexpr float absent_logit = -1024;
constexpr const char* memory_stage = "memory_bank";

Tensor flag_tensor(const char* name, bool value) {
  return float_tensor(name, {1}, std::array{value ? 1.0F : 0.0F});
}

Tensor run_for_one(Runner& runner, const char* graph, std::vector<Tensor> inputs, size_t rank) {
  if (const size_t count = runner.graph(graph).inputs().size(); count != inputs.size()) {
    throw InputError("the graph '{}' has {} inputs, where tracking gives it {}", graph, count,
                     inputs.size());
  }
  runner.clock().lap(memory_stage);
  const std::vector<Tensor> outputs = as_floats(runner.graph(graph).run(std::move(inputs)));
  if (outputs.size() != 1 || outputs[0].shape.size() != rank || outputs[0].shape[0] != 1) {
    throw InputError("the graph '{}' should give one output of {} axes: {}", graph, rank,
                     describe_tensors(outputs));
  }
  return outputs[0];
}

}  // namespace

void MemoryRing::add(std::span<const float> entry, Shape shape) {
  shape.insert(shape.begin(), capacity_);
  if (count_ == 0) storage_ = float_tensor("", shape);
  if (shape != storage_.shape) throw InputError("SAM 2's memories change size between frames");
  const int64_t slot = count_ == 0 ? 0 : 1 + (count_ - 1) % (capacity_ - 1);
  std::ranges::copy(entry, reinterpret_cast<float*>(storage_.data) + slot * storage_.strides[0]);
  frames_.resize(std::min(count_ + 1, capacity_));
  frames_[slot] = count_++;
}

Tensor MemoryRing::entries() const {
  Tensor filled = storage_;
  filled.shape[0] = std::ssize(frames_);
  return filled;
}

std::vector<float> MemoryRing::ages() const {
  std::vector<float> ages;
  ages.reserve(frames_.size());
  for (const int64_t frame : frames_) ages.push_back(static_cast<float>(count_ - frame));
  return ages;
}

Tensor Track::recall(const Tensor& embedding, Runner& runner) const {
  std::vector<float> memory_ages = memories_.ages();
  // The model knows the prompted frame's memory as such, and not by its age.
  memory_ages[0] = 0;
  const std::vector<float> pointer_ages = pointers_.ages();
  Tensor recalled = run_for_one(
      runner, memory_attention_graph,
      {embedding, memories_.entries(),
       float_tensor("memory_ages", {std::ssize(memory_ages)}, memory_ages), pointers_.entries(),
       float_tensor("pointer_ages", {std::ssize(pointer_ages)}, pointer_ages)},
      4);
  recalled.name = embedding.name;
  return recalled;
}

Object Track::follow(SamDecoder& decoder) {
  Runner& runner = decoder.runner();
  const Tensor embedding = decoder.embedding();
  const Prompt prompt = started_ ? Prompt{.label = prompt_.label} : prompt_;
  if (started_) decoder.embedding() = recall(embedding, runner);

  Object object;
  Tensor logits;
  bool present = false;
  decoder.decode({&prompt, 1}, {}, [&](const Prompt&, const MaskCandidates& candidates) {
    if (!candidates.presence || candidates.pointers.empty()) {
      throw InputError(
          "this export of the decoder is for single images: it gives no object pointer");
    }
    const size_t index = decoder.choose(prompt, candidates);
    const PlaneView mask = candidates.masks[index];
    logits = float_tensor("mask_logits", {1, 1, mask.size.height, mask.size.width},
                          {mask.values, mask.row(mask.size.height)});
    present = *candidates.presence > 0;
    if (present) {
      object = decoder.object(prompt, candidates, index);
    } else {
      object = {.label = prompt.label, .mask = decoder.upscaler().mask(MaskUpscaler::Patch{})};
      std::fill_n(reinterpret_cast<float*>(logits.data), logits.size(), absent_logit);
    }
    // Even where the single mask was dropped as unstable, its pointer is the one that is kept.
    const std::span<const float> pointer = candidates.pointers[prompt.is_ambiguous() ? index : 0];
    pointers_.add(pointer, {std::ssize(pointer)});
  });
  decoder.embedding() = embedding;

  const Tensor memory = run_for_one(runner, memory_encoder_graph,
                                    {embedding, logits, flag_tensor("is_prompted", !started_),
                                     flag_tensor("is_present", present)},
                                    3);
  memories_.add({floats_of(memory), static_cast<size_t>(memory.size())},
                {memory.shape[1], memory.shape[2]});
  runner.clock().lap(memory_stage);
  started_ = true;
  return object;
}

}  // namespace headroom
