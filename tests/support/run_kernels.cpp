// Runs each of the probe's own kernels through the plug-in, for compute-sanitizer to watch.
#include <cstdio>

#include "base/plugin.h"
#include "hardware/probe/compute.h"
#include "headroom/probe_plugin.h"

int main() {
  using namespace headroom;
  const auto& api = *static_cast<const HeadroomProbeApi*>(
      load_plugin("probe", "headroom_probe_plugin", HEADROOM_PROBE_ABI));
  void* session = nullptr;
  call_plugin(api.open, 0, &session);
  std::vector<Json> requests = {
      {{"measure", "idle_clock"}},
      {{"measure", "bandwidth"}, {"bytes", {mebibyte / 4, 64 * mebibyte}}},
      {{"measure", "transfers"}, {"bytes", mebibyte}}};
  for (const std::string& precision : known_precisions()) {
    requests.push_back({{"measure", "loops"},
                        {"precision", precision.substr(0, precision.find('_'))},
                        {"sparse", precision.ends_with("_sparse")}});
  }
  for (const Json& request : requests) {
    const char* reply = nullptr;
    call_plugin(api.measure, session, request.dump().c_str(), &reply);
    std::puts(reply);
  }
  api.close(session);
}
