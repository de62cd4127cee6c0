#pragma once

#include "hardware/platform/catalog.h"
#include "hardware/probe/probe_client.h"

namespace headroom {

// This is what is known of the GPU before it is measured. The platform may be unknown.
struct GpuTarget {
  GpuInfo gpu;
  const PlatformDefinition* definition = nullptr;
  std::optional<PlatformInfo> platform;
};

// Returns every precision that any GPU has, such as "int8_sparse".
Texts known_precisions();

// This times matrix products in NVIDIA's libraries, and makes the ladders that they are part of.
class ComputeProbe {
 public:
  // Measures today's clock. An empty `precisions` means all that the GPU has.
  ComputeProbe(ProbeClient& client, const GpuTarget& target, Texts precisions, Probe& probe);

  void measure_ladders();
  // The shape is M, N and K.
  void time_shape(const Shape& shape);
  // Returns the request for a lasting load, and its operations for each product.
  std::pair<Json, double> load_request() const;
  void refuse_above_peak(const std::string& precision, const std::string& name, double tops) const;

 private:
  Number peak_at(const std::string& precision, double clock_mhz) const;
  int64_t side_for(const std::string& precision) const;
  std::optional<GemmResult> gemm(const std::string& precision, const Shape& shape,
                                 const std::string& layout);
  void add_loops(Ladder& ladder);
  void add_library(Ladder& ladder);

  ProbeClient& client_;
  const GpuTarget& target_;
  Texts precisions_;
  Probe& probe_;
  double clock_mhz_;
};

}  // namespace headroom
