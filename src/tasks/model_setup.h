// The part of a scenario that says which model runs, on what, and how. The layers below app/ work
// from this, and know nothing of the file or the flags that it was read from.
#pragma once

#include "base/block.h"
#include "base/text.h"
#include "record/values.h"
#include "runtime/model.h"

namespace headroom {

// A slower way to run the model, which is taken if the chosen one cannot be built or damages it.
struct Fallback {
  std::vector<Block> optimizers;
  Block runtime;
  bool on_cpu = false;
  // It serves a graph that the user's optimizers cannot take, and never hides their damage.
  bool is_stopgap = false;
};

struct ModelSetup {
  Block platform;
  std::optional<Block> dataset;
  Block model_wrapper;
  std::vector<Block> optimizers;
  Block runtime;
  Block benchmark;
  std::optional<Block> inference_loop;

  // The optimizers start from this model. One that is built with random weights has no location.
  std::string model_location;
  std::string model_format;
  // A module may hold several graphs, and this names the one that is meant.
  std::string graph = main_graph;
  // This is set for a further graph of a module that `needs_export`.
  bool is_exported_part = false;
  // A further graph of a module is built for the input size of the main one.
  std::optional<Shape> module_input_size = {};
  // Optimizers once made these files, which run in the place of the model's other graphs.
  std::map<std::string, std::string> compiled_graphs = {};
  // These parameters of the wrapper hold only a preset's default, which the model's own
  // configuration replaces once it has been fetched.
  Texts open_parameters = {};
  Device device;
  // This says why Headroom chose the device and the runtime, if they were left open.
  Text reason = {};
  // These are in order of preference. A runtime or an optimizer that the user named has none.
  std::vector<Fallback> fallbacks = {};
  bool has_gpu_onnxruntime = true;
  // The model will be given samples that are not known yet, as in a flow.
  bool is_served = false;
  // These are the widths and heights of all of those pictures, if they can be told beforehand.
  std::vector<std::array<int, 2>> picture_sizes = {};
  // On a GPU, it may be given this many samples at once as well as single ones.
  Count served_batch = {};
  // These tell the user of parameters that have no effect, and the like.
  Texts notes = {};

  // Returns how many samples may be scored, if that is limited.
  Count sample_limit() const {
    return inference_loop ? inference_loop->parameters.find<int64_t>("inference_limit") : Count();
  }
};

inline bool has_random_weights(const ModelSetup& setup) {
  return setup.model_wrapper.parameters.find<bool>("random_weights") == true;
}

}  // namespace headroom
