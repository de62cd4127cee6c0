// Runs SAM's prompt encoder and mask decoder on one picture's embedding. Exports differ in how they
// take prompts, which the names of their inputs tell.
#pragma once

#include "tasks/pipeline.h"
#include "tasks/segment_anything/sam_prompt.h"

namespace headroom {

inline constexpr const char* sam_decoder_graph = "decoder";

// Holds a decoder's answers to one prompt. Of four, the first is for a prompt that is not
// ambiguous.
struct MaskCandidates {
  // These are the IoU that the model expects of each.
  std::span<const float> scores;
  // The first one's place among the masks and pointers of the decoder's run is this.
  int64_t first = 0;
  // SAM 2 also says whether it sees the object at all.
  std::optional<float> presence = {};

  // These return the first of the answers to an ambiguous prompt, and the best of them.
  size_t first_alternative() const { return scores.size() == 4 ? 1 : 0; }
  size_t best_alternative() const;
};

// Holds what one run of the decoder gave. It lasts until the next run.
struct DecoderRun {
  std::span<const Prompt> prompts;
  std::vector<MaskCandidates> answers;
  // These have a row for each candidate, and may be on the GPU. In SAM 2, a pointer stands for the
  // object in later frames.
  Tensor masks;
  std::optional<Tensor> pointers;
  // These keep the scores alive.
  Tensors fetched;
};

// Hints steer the decoder beside the prompt, where the graph takes them. Each may be empty.
struct DecoderHints {
  // These are an earlier answer's logits.
  std::optional<Tensor> mask = {};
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
  using Visitor = std::function<void(const DecoderRun&)>;

  // `features` are the encoder's outputs for one picture.
  SamDecoder(Runner& runner, std::vector<Tensor> features, const Placement& placement,
             Options options);

  // Laps its own work and the visitor's.
  void decode(std::span<const Prompt> prompts, const DecoderHints& hints, const Visitor& visit);
  // Returns one object for each prompt.
  std::vector<Object> segment(std::span<const Prompt> prompts);

  // Here and below, a candidate is told by its row in the run.
  int64_t choose(const DecoderRun& run, size_t prompt) const;
  // A mask that is not stable has no runs.
  std::vector<Mask> draw(const DecoderRun& run, std::span<const int64_t> rows,
                         Stability stability = {}) const;
  // Returns an object for each of the run's prompts, from the candidate that `rows` has for it.
  std::vector<Object> objects(const DecoderRun& run, std::span<const int64_t> rows) const;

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
  size_t largest_batch_ = 0;
};

// Runs one of SAM's graphs, whose outputs stay on the GPU if all the others can read them there.
Tensors run_within_sam(Runner& runner, const char* graph, Tensors inputs);
// The tensor holds zeros if there are no `values`.
Tensor float_tensor(std::string name, Shape shape, std::span<const float> values = {});

}  // namespace headroom
