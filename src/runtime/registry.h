#pragma once

#include "base/block.h"
#include "base/tensor.h"
#include "model/formats.h"

namespace headroom {

struct RuntimeType : BlockType {
  std::string format;
  std::vector<std::string> extensions;
  // Without a plug-in, the module of that name in python/adapters runs it.
  std::string plugin;
  std::string adapter = {};
  // The Python environment that has the adapter's packages, or the plug-in's library.
  std::string environment = {};
  // Set if it runs on one kind of device alone.
  std::optional<Device::Kind> only = {};
  // The runtime links each model into the cache, on any device and whatever its parameters are.
  bool links_in_cache = false;
};

const Registry<RuntimeType>& runtime_types();

// By the file's extension; null if no runtime claims it.
const RuntimeType* runtime_for(const std::string& file_name);
const RuntimeType& runtime_of_format(std::string_view format);

// Those that its compiler has too.
ParameterSpecs tensorrt_parameters();

// Whether a Python process runs it, and not a plug-in.
bool runs_in_python(const Block& runtime);

}  // namespace headroom
