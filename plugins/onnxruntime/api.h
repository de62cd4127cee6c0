// ONNX Runtime, loaded at run time so that a JetPack user can bring the build made for their board.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <string>
#include <vector>

namespace headroom::plugin {

struct OnnxRuntime {
  std::string version;
  std::string file;
  Ort::Env* environment = nullptr;
};

// `location` is the library, its folder, or "" for HEADROOM_ONNXRUNTIME and then the system's
// search path. A process holds one copy: the first call decides which.
OnnxRuntime load_onnxruntime(const std::string& location);

// While one lives, it collects what ONNX Runtime logs on this thread.
class LogCapture {
 public:
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  std::vector<std::string> lines;
};

}  // namespace headroom::plugin
