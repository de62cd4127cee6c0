#pragma once

#include "base/block.h"
#include "base/tensor.h"
#include "base/text.h"
#include "hardware/software/accelerator.h"
#include "model/formats.h"

namespace headroom {

// Says what `tune` tries of a runtime. One with no name is not searched.
struct RuntimeSearch {
  std::string name = {};
  // These are the precisions that are tried on each kind of device.
  Texts on_cpu = {};
  Texts on_gpu = {};
  // These are tried only when they are asked for.
  Texts rare = {};
  // The runtime tells a model's inputs on the CPU, whichever device the model is for.
  bool tells_inputs = true;
};

struct RuntimeType : BlockType {
  std::string format;
  Texts extensions;
  // Without a plug-in, the module of that name in python/adapters runs it.
  std::string plugin;
  std::string adapter = {};
  // This Python environment has the adapter's packages, or the plug-in's library.
  std::string environment = {};
  // This is set if the runtime runs on one kind of device alone.
  std::optional<Device::Kind> only = {};
  // The runtime links each model into the cache, on any device and whatever its parameters are.
  bool links_in_cache = false;
  // Reads a graph's inputs without loading it. It is null unless Headroom reads the format itself.
  std::vector<TensorSpec> (*read_inputs)(const fs::path&) = nullptr;
  // Returns why a CUDA graph of this file must not even be tried.
  Text (*why_no_capture)(const fs::path&) = nullptr;
  // The runtime picks each layer's precision, so only its layers tell what a model really runs in.
  bool picks_precision = false;
  RuntimeSearch search = {};
  // Tells whether a machine's GPU can be used. If this is null, having the plug-in is enough.
  bool (*runs_on_gpu)(const Accelerator&) = nullptr;
};

const Registry<RuntimeType>& runtime_types();

// Returns the runtime that claims the file's extension, or null.
const RuntimeType* runtime_for(const std::string& file_name);
const RuntimeType& runtime_of_format(std::string_view format);

// Returns the parameters that TensorRT's runtime and its compiler share.
ParameterSpecs tensorrt_parameters();

// Returns whether a Python process runs the model, and not a plug-in.
bool runs_in_python(const Block& runtime);

}  // namespace headroom
