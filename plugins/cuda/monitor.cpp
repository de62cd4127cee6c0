#include "cuda/monitor.h"

#include <unistd.h>

#include <cmath>

namespace headroom::plugin {
namespace {

template <typename Function, typename... Args>
bool answers(Function* function, Args... args) {
  return function != nullptr && function(args...) == NVML_SUCCESS;
}

// Calls an NVML getter whose last argument receives the value.
template <typename Value = unsigned, typename Function, typename... Args>
double value_of(Function* function, Args... args) {
  Value value{};
  return answers(function, args..., &value) ? static_cast<double>(value) : NAN;
}

}  // namespace

Monitor::Monitor(const HeadroomGpu& gpu) {
  if (!answers(HEADROOM_FIND(nvml_, nvmlInit))) throw std::runtime_error("NVML does not start");
  // Never by index: NVML counts every GPU, in its own order, and CUDA only the visible ones.
  if (answers(HEADROOM_FIND(nvml_, nvmlDeviceGetHandleByUUID), gpu.uuid, &device_)) return;
  if (answers(HEADROOM_FIND(nvml_, nvmlDeviceGetHandleByPciBusId), gpu.pci_bus_id, &device_))
    return;
  // A Jetson's NVML may know neither, but then there is only one GPU to mean.
  if (gpu.integrated != 0 && value_of(HEADROOM_FIND(nvml_, nvmlDeviceGetCount)) == 1 &&
      answers(HEADROOM_FIND(nvml_, nvmlDeviceGetHandleByIndex), 0U, &device_)) {
    return;
  }
  answers(HEADROOM_FIND(nvml_, nvmlShutdown));
  throw std::runtime_error("NVML does not know this GPU");
}

Monitor::~Monitor() { answers(HEADROOM_FIND(nvml_, nvmlShutdown)); }

double Monitor::power_w() const {
  // The plain call averages over a second on Ampere and later, which smears a timeline.
  nvmlFieldValue_t field{};
  field.fieldId = NVML_FI_DEV_POWER_INSTANT;
  if (answers(HEADROOM_FIND(nvml_, nvmlDeviceGetFieldValues), device_, 1, &field) &&
      field.nvmlReturn == NVML_SUCCESS) {
    return field.value.uiVal / 1e3;
  }
  return value_of(HEADROOM_FIND(nvml_, nvmlDeviceGetPowerUsage), device_) / 1e3;
}

std::optional<std::vector<nvmlProcessInfo_t>> Monitor::processes() const {
  std::vector<nvmlProcessInfo_t> found(256);
  auto count = static_cast<unsigned>(found.size());
  auto* list = HEADROOM_FIND(nvml_, nvmlDeviceGetComputeRunningProcesses);
  if (!answers(list, device_, &count, found.data())) return {};
  found.resize(count);
  return found;
}

double Monitor::own_memory_bytes() const {
  const auto all = processes().value_or(std::vector<nvmlProcessInfo_t>());
  for (const nvmlProcessInfo_t& process : all) {
    // In a container, NVML may know this process by another ID.
    const bool is_own = all.size() == 1 || process.pid == static_cast<unsigned>(getpid());
    const auto bytes = static_cast<int64_t>(process.usedGpuMemory);
    if (is_own && bytes > 0) return static_cast<double>(bytes);
  }
  return NAN;
}

HeadroomGpuReading Monitor::read() const {
  using Counter = unsigned long long;
  HeadroomGpuReading reading{};
  // First, so that it lies closest to the caller's time stamp.
  reading.energy_j =
      value_of<Counter>(HEADROOM_FIND(nvml_, nvmlDeviceGetTotalEnergyConsumption), device_) / 1e3;
  reading.power_w = power_w();
  reading.power_limit_w =
      value_of(HEADROOM_FIND(nvml_, nvmlDeviceGetEnforcedPowerLimit), device_) / 1e3;

  auto* clock = HEADROOM_FIND(nvml_, nvmlDeviceGetClockInfo);
  reading.clock_mhz = value_of(clock, device_, NVML_CLOCK_SM);
  reading.memory_clock_mhz = value_of(clock, device_, NVML_CLOCK_MEM);
  reading.temperature_c =
      value_of(HEADROOM_FIND(nvml_, nvmlDeviceGetTemperature), device_, NVML_TEMPERATURE_GPU);

  nvmlUtilization_t load{};
  const bool has_load =
      answers(HEADROOM_FIND(nvml_, nvmlDeviceGetUtilizationRates), device_, &load);
  reading.load_percent = has_load ? static_cast<double>(load.gpu) : NAN;
  nvmlMemory_t memory{};
  const bool has_memory = answers(HEADROOM_FIND(nvml_, nvmlDeviceGetMemoryInfo), device_, &memory);
  reading.memory_used_bytes = has_memory ? static_cast<double>(memory.used) : NAN;

  const double reasons =
      value_of<Counter>(HEADROOM_FIND(nvml_, nvmlDeviceGetCurrentClocksThrottleReasons), device_);
  reading.throttle_reasons = std::isnan(reasons) ? -1 : static_cast<int64_t>(reasons);
  const auto running = processes();
  reading.process_count = running ? std::ssize(*running) : -1;
  answers(HEADROOM_FIND(nvml_, nvmlSystemGetDriverVersion), reading.driver_version,
          unsigned{sizeof reading.driver_version});
  return reading;
}

}  // namespace headroom::plugin
