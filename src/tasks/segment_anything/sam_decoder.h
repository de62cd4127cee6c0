// Runs SAM's prompt encoder and mask decoder on one picture's embedding. Exports differ in how they
// take prompts, which the names of their inputs tell.
#pragma once

#include "tasks/pipeline.h"
#include "tasks/segment_anything/sam_prompt.h"
#include "tasks/segment_anything/sam_upscaler.h"

namespace headroom {

inline constexpr const char* sam_decoder_graph = "decoder";

// Holds a decoder's answers to one prompt. Of four, the first is for a prompt that is not
// ambiguous.
struct MaskCandidates {
  std::vector<PlaneView> masks;
  // These are the IoU that the model expects of each.
  std::span<const float> scores;
  // SAM 2 also says whether it sees the object at all, and what stands for it in later frames.
  std::optional<float> presence = {};
  std::vector<std::span<const float>> pointers = {};

  // These return the first of the answers to an ambiguous prompt, and the best of them.
  size_t first_alternative() const { return masks.size() == 4 ? 1 : 0; }
  size_t best_alternative() const;
};

// Hints steer the decoder beside the prompt, where the graph takes them. Each may be empty.
struct DecoderHints {
  // These are an earlier answer's logits.
  std::span<const float> mask = {};
  // These are an exemplar's likeness to each cell of the embedding, and its own embedding.
  std::span<const float> similarity = {};
  std::span<const float> target = {};
};

class SamDecoder {
 public:
  struct Options {
    bool padded = false;
    size_t batch = 1;
  };
  // The candidates last only during the call.
  using Visitor = std::function<void(const Prompt&, const MaskCandidates&)>;

  // `features` are the encoder's outputs for one picture.
  SamDecoder(Runner& runner, std::vector<Tensor> features, const Placement& placement,
             Options options);

  // Laps its own work and the visitor's.
  void decode(std::span<const Prompt> prompts, const DecoderHints& hints, const Visitor& visit);
  // Returns one object for each prompt.
  std::vector<Object> segment(std::span<const Prompt> prompts);

  size_t choose(const Prompt& prompt, const MaskCandidates& candidates) const;
  Object object(const Prompt& prompt, const MaskCandidates& candidates, size_t index) const;
  // This is known once something was decoded.
  const MaskUpscaler& upscaler() const { return upscaler_.value(); }

  size_t largest_batch() const { return largest_batch_; }

  // Returns the coarsest of the features, which tracking replaces.
  Tensor& embedding() { return features_[embedding_]; }
  const Placement& placement() const { return placement_; }
  Runner& runner() const { return runner_; }
  bool takes(std::string_view input) const;

 private:
  bool is_sam2() const { return features_.size() >= 3; }
  size_t batch_for(const Prompt& prompt) const;
  std::vector<std::array<float, 3>> labelled_points(const Prompt& prompt) const;
  std::vector<Tensor> inputs(std::span<const Prompt> prompts, const DecoderHints& hints) const;
  const Tensor& feature_for(const TensorSpec& input, std::vector<bool>& taken) const;

  Runner& runner_;
  const std::vector<TensorSpec>& specs_;
  std::vector<Tensor> features_;
  size_t embedding_ = 0;
  Placement placement_;
  Options options_;
  std::optional<MaskUpscaler> upscaler_;
  size_t largest_batch_ = 0;
};

// The tensor holds zeros if there are no `values`.
Tensor float_tensor(std::string name, Shape shape, std::span<const float> values = {});

}  // namespace headroom
