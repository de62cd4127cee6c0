// Times the operators that a TorchScript graph calls, through LibTorch's own hooks.
#pragma once

#include <ATen/record_function.h>

#include <chrono>

#include "common/runtime_table.h"

namespace headroom::plugin {

// It listens on the thread that made it, for as long as it lives.
class LayerTimes {
 public:
  explicit LayerTimes(bool on_gpu)
      : on_gpu_(on_gpu),
        handle_(at::addThreadLocalCallback(
            at::RecordFunctionCallback(enter, leave).scopes({at::RecordScope::FUNCTION}))) {
    current = this;
  }
  LayerTimes(const LayerTimes&) = delete;
  LayerTimes& operator=(const LayerTimes&) = delete;
  ~LayerTimes() { at::removeCallback(handle_); }

  // Operators have no names of their own, so they are numbered within an inference.
  void begin_inference() { position_ = 0; }

  Json spans() const {
    Json all = Json::array();
    for (const Span& span : spans_) {
      all.push_back({{"name", std::to_string(span.position) + " " + span.type},
                     {"type", span.type},
                     {"on_gpu", on_gpu_},
                     {"start_ns", span.start_ns},
                     {"end_ns", span.end_ns}});
    }
    return all;
  }

 private:
  struct Span {
    std::string type;
    int position = 0;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
  };

  static int64_t now_ns() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  // Operators call others, and only the outermost is a layer. Threads of a pool inherit the hooks.
  static std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& function) {
    if (current != nullptr && current->depth_++ == 0)
      current->spans_.push_back({function.name(), ++current->position_, now_ns()});
    return nullptr;
  }

  static void leave(const at::RecordFunction& /*function*/, at::ObserverContext* /*context*/) {
    if (current != nullptr && --current->depth_ == 0) current->spans_.back().end_ns = now_ns();
  }

  // The hooks carry no pointer of ours.
  static inline thread_local LayerTimes* current = nullptr;

  bool on_gpu_;
  at::CallbackHandle handle_;
  int depth_ = 0;
  int position_ = 0;
  std::vector<Span> spans_;
};

}  // namespace headroom::plugin
