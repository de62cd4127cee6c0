// Whether a time is normal for its board, and what in a graph would slow it there.
#include "analysis/explain/rules.h"

namespace headroom {
namespace {

// The known causes have findings of their own.
MaybeFinding slower_than_expected(const Record& record) {
  const auto& prediction = record.prediction;
  if (!prediction || !prediction->likely_ms || prediction->causes.empty()) return {};
  const double unexplained_ms = prediction->causes.back().ms;
  if (unexplained_ms <= (*prediction->likely_ms)[1] - prediction->expected_ms.value_or(0))
    return {};
  return Finding{
      "slower-than-expected",
      severity::info,
      "The model is slower than this board should run it, for no reason that these figures show.",
      fmt::format("It takes {}, and {} is expected in this mode and precision; {} is unexplained.",
                  format_ms(prediction->measured_ms), format_ms_interval(prediction->likely_ms),
                  format_ms(unexplained_ms)),
      "`headroom doctor` on the board checks its mode and clocks, and `headroom run --profile` "
      "shows the layers.",
      unexplained_ms / prediction->measured_ms};
}

// A run shows where each node went, so this is only for a graph that has not run.
MaybeFinding resize_without_cuda_kernel(const Record& record) {
  if (record.kind != "estimate" || !record.work || !(record.work->opset >= 19) ||
      !contains(record.work->operator_types, "Resize"))
    return {};
  return Finding{
      "cpu-fallback", severity::warning,
      "In ONNX Runtime's CUDA provider up to 1.24, this graph's Resize would run on the CPU.",
      fmt::format("The graph has opset {}, and that provider's Resize ends at 18.",
                  *record.work->opset),
      "Export the model at opset 18, or run it in TensorRT, which the estimate is for."};
}

}  // namespace

std::vector<Rule> prediction_rules() { return {slower_than_expected, resize_without_cuda_kernel}; }

}  // namespace headroom
