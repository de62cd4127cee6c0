// Each reader adds a part to the log for every run of its tool that it finds there.
#pragma once

#include <memory>

#include "analysis/logs/log.h"

namespace headroom {

void read_nvprof(Log& log);
void read_nsys(Log& log);
void read_cutlass(Log& log);
void read_trtexec(Log& log);
void read_llama_bench(Log& log);
void read_jetson_clocks(Log& log);
void read_nvpmodel(Log& log);

// Reads the output of a tool that writes JSON, an object at a time.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;
  // Returns false for another tool's object, and throws BadRow or a JSON error for a damaged one.
  virtual bool take(const Json& object) = 0;
  // The list has ended, so what follows is another run.
  virtual void end_run() {}
};

std::unique_ptr<ObjectReader> trtexec_objects(Log& log);
std::unique_ptr<ObjectReader> llama_bench_objects(Log& log);
std::unique_ptr<ObjectReader> onnxruntime_objects(Log& log);
std::unique_ptr<ObjectReader> kenning_objects(Log& log);

// Finds JSON objects among the lines, and offers each to those readers. A Record of Headroom's own
// becomes a part of this format.
inline constexpr const char* record_format = "Headroom result";
void read_json(Log& log);

// Returns the type, such as "fp16", in TensorRT's description of a tensor's format.
Text tensorrt_precision(std::string_view format);

}  // namespace headroom
