// Runs Whisper's decoder, step by step, on one window of audio. python/families/whisper.py makes
// the graph. Its cache has a slot for each token that any beam has taken, and a beam is a list of
// slots. A step therefore only adds to the cache, which stays where the graph reads it.
#pragma once

#include "runtime/runner.h"
#include "tasks/speech_to_text/beam_search.h"
#include "tasks/speech_to_text/whisper_tokens.h"
#include "tasks/task_type.h"

namespace headroom {

inline constexpr const char* whisper_decoder_graph = "decoder";
// The graph offers one token more than this for each beam.
inline constexpr int64_t most_whisper_beams = 8;

struct SearchSettings {
  explicit SearchSettings(const Parameters& parameters);

  // Returns how many slots the longest search fills.
  int64_t slot_count() const;

  int64_t beams;
  int64_t max_tokens;
};

// Returns the range of each of the decoder's inputs. A GPU is always fed the usual shapes.
std::vector<ShapeRange> whisper_decoder_ranges(const SearchSettings& settings,
                                               const std::vector<TensorSpec>& inputs);

// Its functions throw NonFiniteOutput if the model gives NaN or infinity.
class WhisperDecoder {
 public:
  // `heard` are the encoder's outputs.
  WhisperDecoder(Runner& runner, const Tensors& heard, const WhisperTokens& tokens,
                 SearchSettings settings);

  // Returns the token of the language that is spoken. It must come before `transcribe`.
  int64_t detect_language();

  struct Transcription {
    TokenIds tokens;
    // The text has reached the most tokens that it may have.
    bool is_cut = false;
  };
  Transcription transcribe(Count language, bool is_timed);

 private:
  using Slots = std::vector<int64_t>;
  // A row's position is the number of the slots that it sees, and of the prompt's rows before it.
  struct Row {
    int64_t token;
    int64_t position;
    const Slots& seen;
    NextTokenRule rule;
  };

  std::vector<Continuation> feed_prompt(std::span<const int64_t> tokens, NextTokenRule rule);
  // The rows take the next free slots, in order.
  std::vector<Continuation> step(const std::vector<Row>& rows);
  Tensors inputs_for(const std::vector<Row>& rows) const;
  void keep(const Tensor& entries, int64_t row_count);

  Runner& runner_;
  Graph& graph_;
  const WhisperTokens& tokens_;
  SearchSettings settings_;
  // A CUDA graph needs fixed shapes. A CPU is spared the rows and the slots that are not in use.
  bool has_fixed_shapes_;
  Tensors inputs_;
  size_t cache_count_;
  Slots prompt_;
  // No row sees the first slot. It keeps the cache from being empty.
  int64_t used_ = 1;
};

}  // namespace headroom
