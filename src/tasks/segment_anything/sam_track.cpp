#include "tasks/segment_anything/sam_track.h"

#include "media/objects/mask.h"

namespace headroom {
namespace {

constexpr float absent_logit = -1024;
constexpr const char* memory_stage = "memory_bank";

Tensor list_tensor(const std::vector<float>& values, Runner& runner) {
  return runner.place(float_tensor("", {std::ssize(values)}, values));
}

Tensor run_for_one(Runner& runner, const char* graph, std::vector<Tensor> inputs, size_t rank) {
  if (const size_t count = runner.graph(graph).inputs().size(); count != inputs.size()) {
    throw InputError("the graph '{}' has {} inputs, where tracking gives it {}", graph, count,
                     inputs.size());
  }
  runner.clock().lap(memory_stage);
  const std::vector<Tensor> outputs = run_within_sam(runner, graph, std::move(inputs));
  if (outputs.size() != 1 || outputs[0].shape.size() != rank || outputs[0].shape[0] != 1) {
    throw InputError("the graph '{}' should give one output of {} axes: {}", graph, rank,
                     describe_tensors(outputs));
  }
  return outputs[0];
}

}  // namespace

void MemoryRing::add(const Tensor& entry, Runner& runner) {
  Shape shape = entry.shape;
  shape[0] = capacity_;
  if (count_ == 0) storage_ = runner.zeros(DataType::float32, shape);
  if (shape != storage_.shape) throw InputError("SAM 2's memories change size between frames");
  const int64_t slot = count_ == 0 ? 0 : 1 + (count_ - 1) % (capacity_ - 1);
  runner.copy(entry, row_of(storage_, slot));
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
  Tensor recalled = run_for_one(runner, memory_attention_graph,
                                {embedding, memories_.entries(), list_tensor(memory_ages, runner),
                                 pointers_.entries(), list_tensor(pointers_.ages(), runner)},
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
  decoder.decode({&prompt, 1}, {}, [&](const DecoderRun& run) {
    const std::optional<float> presence = run.answers[0].presence;
    if (!presence || !run.pointers) {
      throw InputError(
          "this export of the decoder is for single images: it gives no object pointer");
    }
    const int64_t row = decoder.choose(run, 0);
    logits = row_of(run.masks, row);
    logits.shape.insert(logits.shape.begin(), 1);
    logits.strides = contiguous_strides(logits.shape);
    present = *presence > 0;
    if (present) {
      object = decoder.objects(run, {&row, 1}).at(0);
    } else {
      object = {.label = prompt.label, .mask = mask_above({}, 0, {}, decoder.placement().image)};
      logits = float_tensor("", logits.shape, std::vector(logits.size(), absent_logit));
    }
    // Even where the single mask was dropped as unstable, its pointer is the one that is kept.
    pointers_.add(row_of(*run.pointers, prompt.is_ambiguous() ? row : 0), runner);
  });
  decoder.embedding() = embedding;

  memories_.add(run_for_one(runner, memory_encoder_graph,
                            {embedding, logits, list_tensor({started_ ? 0.0F : 1.0F}, runner),
                             list_tensor({present ? 1.0F : 0.0F}, runner)},
                            3),
                runner);
  runner.clock().lap(memory_stage);
  started_ = true;
  return object;
}

}  // namespace headroom
