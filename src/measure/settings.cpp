#include "measure/settings.h"

namespace headroom {
namespace {

constexpr double month_s = 31 * 24 * 3600;

ParameterSpec ranged(std::string name, ValueType type, double min, double max, Json usual,
                     std::string help) {
  return {std::move(name), type, std::move(help), std::move(usual), between(min, max)};
}

}  // namespace

const Registry<BlockType>& benchmark_types() {
  using enum ValueType;
  static const Registry<BlockType> types = {
      {"Benchmark",
       "How to measure.",
       {
           {"device", text,
            "cpu, cuda or cuda:N. By default the runtime's providers or the platform's type "
            "decide."},
           ranged("iterations", integer, 1, 1e12, nullptr, "Time exactly this many inferences."),
           ranged("duration", number, 1e-3, month_s, nullptr, "Time for this many seconds."),
           ranged("max_duration", number, 1e-3, month_s, 15,
                  "Stop after this many seconds, unless iterations or duration is set."),
           ranged("target_error", number, 1e-6, 1, 0.01,
                  "Stop once p50 is known to within this share, unless iterations or duration is "
                  "set."),
           ranged("warm_up", number, 0, month_s, nullptr,
                  "Warm up for this many seconds. By default, until the latency is stable."),
           ranged("repeats", integer, 1, 100, 1,
                  "Measure this many times, each in a fresh process."),
           ranged("rate", number, 1e-3, 1e6, nullptr,
                  "Start this many inferences a second on each stream, as a camera would."),
           ranged("streams", integer, 1, 64, 1, "Run this many copies of the model at once."),
           {"batch", list_of(integer),
            "The batch size. Several make a sweep, and the first gives the headline.",
            between(1, 1e6)},
           {"scope", text,
            "What the headline times: compute, with the input already on the device, or "
            "the copies in and out too.",
            "compute", one_of({"compute", "copies"})},
           {"shape", map_of(text),
            "[NAME=]1x3x224x224 for an input, or NAME=SIZE for a named axis. Several sizes, "
            "as in sequence=32,128, make a sweep.",
            Json::object()},
           {"input", map_of(location), "[NAME=]FILE.npy, in place of random data.", Json::object()},
           ranged("seed", integer, 0, 1e15, 0, "The seed for random inputs."),
           ranged("timeout", number, 1e-3, month_s, nullptr,
                  "Stop a measuring process that has not ended after this many seconds."),
           {"calibration", location,
            "A folder of images or of .npy files, or a dataset of texts or recordings, to "
            "calibrate INT8 and FP8 on. By default the "
            "dataset's samples that are not scored. Without a dataset, fidelity is checked on "
            "them."},
           ranged("check_duration", number, 0, month_s, nullptr,
                  "The fidelity check gives the original model no more samples after this many "
                  "seconds. By default it is 10, or 60 in `optimize`."),
           {"predictions", text,
            "Write what the model found: a file of COCO results, or for depth and features a "
            "folder of .npy files, or for speech a file of JSON lines."},
           {"render", text,
            "Write every picture with its result drawn on it, to this folder or video file."},
           {"skip_original", boolean, "After optimizing, do not measure the original too.", false},
           {"profile", boolean,
            "Also time each layer, kernel and API call, in a pass of its own, and write a trace "
            "for Perfetto.",
            false},
           {"require", list_of(text),
            "A limit such as 'timing.p99_ms<20'. Missing one is exit code 1.", Json::array()},
       }}};
  return types;
}

}  // namespace headroom
