// Builds a runtime plug-in's C table from a C++ class with the same operations.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "common/boundary.h"
#include "headroom/runtime_plugin.h"

namespace headroom::plugin {

using Json = nlohmann::json;

// Returns whether a session on `device` can read the tensor where it lies. Kernels for a GPU may
// count on the alignment of CUDA's own allocations.
inline bool can_read_in_place(const HeadroomTensor& tensor, int32_t device) {
  const uintptr_t alignment = device == HEADROOM_HOST ? 16 : 256;
  return tensor.device == device && tensor.data != nullptr &&
         reinterpret_cast<uintptr_t>(tensor.data) % alignment == 0;
}

template <typename Session>
class RuntimeTable {
 public:
  static const HeadroomRuntimeApi* get() {
    static const HeadroomRuntimeApi table = {HEADROOM_RUNTIME_ABI, open,    close,       describe,
                                             set_inputs,           enqueue, get_outputs, capture,
                                             end_profile,          bind};
    return &table;
  }

 private:
  struct State {
    Session session;
    std::string answer = {};
    std::vector<HeadroomTensor> outputs = {};
  };

  static State& state(void* session) { return *static_cast<State*>(session); }

  template <typename Work>
  static int call(HeadroomError* error, const Work& work) {
    return guarded(error, [&] { Session::translating_errors(work); });
  }

  static int open(const char* model, const char* request, const HeadroomStream* stream,
                  void** session, HeadroomError* error) {
    return call(error, [&] {
      Json whole = Json::parse(request);
      whole["model"] = model;  // It came apart, since a path need not be the UTF-8 that JSON is.
      *session = new State{Session(whole, stream)};
    });
  }

  static void close(void* session) { delete &state(session); }

  static const char* keep(void* session, const Json& answer) {
    state(session).answer = answer.dump(-1, ' ', false, Json::error_handler_t::replace);
    return state(session).answer.c_str();
  }

  static int describe(void* session, const char** json, HeadroomError* error) {
    return call(error, [&] { *json = keep(session, state(session).session.describe()); });
  }

  static int end_profile(void* session, const char** json, HeadroomError* error) {
    return call(error, [&] { *json = keep(session, state(session).session.end_profile()); });
  }

  static int set_inputs(void* session, const HeadroomTensor* inputs, size_t count,
                        HeadroomError* error) {
    return call(error, [&] { state(session).session.set_inputs(std::span(inputs, count)); });
  }

  static int bind(void* session, const HeadroomTensor* inputs, size_t count, HeadroomError* error) {
    if constexpr (requires { &Session::bind_inputs; }) {
      return call(error, [&] { state(session).session.bind_inputs(std::span(inputs, count)); });
    } else {
      return set_inputs(session, inputs, count, error);
    }
  }

  static int enqueue(void* session, HeadroomError* error) {
    return call(error, [&] { state(session).session.enqueue(); });
  }

  static int get_outputs(void* session, int to_host, const HeadroomTensor** outputs, size_t* count,
                         HeadroomError* error) {
    return call(error, [&] {
      State& self = state(session);
      self.outputs = self.session.outputs(to_host != 0);
      *outputs = self.outputs.data();
      *count = self.outputs.size();
    });
  }

  static int capture(void* session, HeadroomError* error) {
    return call(error, [&] { state(session).session.capture(); });
  }
};

}  // namespace headroom::plugin
