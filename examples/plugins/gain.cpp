// The least that a runtime must do. Its model is a text file with one number, by which it
// multiplies a picture of 64x64.
#include <headroom/runtime_plugin.h>

#include <cstdio>
#include <fstream>
#include <vector>

namespace {

constexpr int32_t float32 = 1;

struct Session {
  float gain = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::vector<float> input;
  std::vector<float> output;
  HeadroomTensor view{};
};

Session& self(void* session) { return *static_cast<Session*>(session); }

int refuse(HeadroomError* error, int code, const char* why) {
  std::snprintf(error->message, sizeof error->message, "%s", why);
  return code;
}

int open_session(const char* model, const char* /*request*/, const HeadroomStream* stream,
                 void** session, HeadroomError* error) {
  if (stream != nullptr)
    return refuse(error, HEADROOM_MACHINE_CANNOT, "GainRuntime is for the CPU");
  float gain = 0;
  if (!(std::ifstream(model) >> gain))
    return refuse(error, HEADROOM_BAD_INPUT, "the model is not a number");
  *session = new Session();
  self(*session).gain = gain;
  return HEADROOM_OK;
}

void close_session(void* session) { delete &self(session); }

int describe(void* /*session*/, const char** json, HeadroomError* /*error*/) {
  *json =
      R"({"runtime": {"version": "1.0", "device": "cpu", "precision": "float32"}, "can_capture": false,
              "inputs": [{"name": "picture", "type": "float32", "shape": [-1, 3, 64, 64]}]})";
  return HEADROOM_OK;
}

int set_inputs(void* session, const HeadroomTensor* inputs, size_t /*count*/,
               HeadroomError* /*error*/) {
  const HeadroomTensor& given = inputs[0];
  const auto* values = static_cast<const float*>(given.data);
  self(session).shape.assign(given.shape, given.shape + given.rank);
  self(session).strides.assign(given.strides, given.strides + given.rank);
  self(session).input.assign(values, values + given.shape[0] * given.strides[0]);
  return HEADROOM_OK;
}

int enqueue(void* session, HeadroomError* /*error*/) {
  self(session).output = self(session).input;
  for (float& value : self(session).output) value *= self(session).gain;
  return HEADROOM_OK;
}

int get_outputs(void* session, int /*to_host*/, const HeadroomTensor** outputs, size_t* count,
                HeadroomError* /*error*/) {
  Session& own = self(session);
  own.view = {"heat",           float32, HEADROOM_HOST, 4, own.shape.data(), own.strides.data(),
              own.output.data()};
  *outputs = &own.view;
  *count = 1;
  return HEADROOM_OK;
}

int capture(void* /*session*/, HeadroomError* error) {
  return refuse(error, HEADROOM_MACHINE_CANNOT, "it has no CUDA graph");
}

int end_profile(void* /*session*/, const char** json, HeadroomError* /*error*/) {
  *json = "[]";
  return HEADROOM_OK;
}

}  // namespace

HEADROOM_EXPORT const HeadroomRuntimeApi* headroom_runtime_plugin() {
  static const HeadroomRuntimeApi table = {
      HEADROOM_RUNTIME_ABI, open_session, close_session, describe,        set_inputs, enqueue,
      get_outputs,          capture,      end_profile,   /*bind=*/nullptr};
  return &table;
}
