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
void read_ultralytics(Log& log);
void read_deepstream(Log& log);
inline constexpr const char* jtop_format = "jtop";
void read_jtop(Log& log);
void read_torch_profiler(Log& log);
void read_llama_timings(Log& log);
void read_vllm_bench(Log& log);
// This one comes last, since it goes by what the others have found.
void read_messages(Log& log);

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

// Returns the value times `factor`, and throws BadRow if that cannot be a time in milliseconds.
double need_ms(const Json& value, double factor = 1);

// Adds `timing` and a run with the samples. Without starts, each follows the one before.
void add_samples(const std::vector<double>& latencies_ms, const std::vector<double>& starts_ms,
                 Timing timing, Record& record);

Stage stage_of(std::string name, const std::vector<double>& times_ms);

}  // namespace headroom
