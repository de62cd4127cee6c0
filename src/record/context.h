// The section of a Record that says where and when it was written.
#pragma once

#include "record/values.h"

namespace headroom {

struct GpuInfo {
  std::string name;
  std::string compute_capability;
  int64_t sm_count = 0;
  double memory_mb = 0;
  bool integrated = false;
  std::string cuda_version;
  Text driver_version;
  Number power_limit_w;
};

struct Context {
  std::string headroom_version;
  std::string started_at;
  Texts command;
  // This names the remote machine as the user did. It is empty for a local run.
  Text target;
  Text os;
  Text kernel;
  Text architecture;
  Text board;
  Text l4t_version;
  Text cpu;
  Count cpu_count;
  Text cpu_governor;
  Number memory_mb;
  Text power_mode;
  std::optional<GpuInfo> gpu;
};

}  // namespace headroom
