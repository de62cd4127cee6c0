// Stands in for libcupti. At the last flush it tells of three kernels, a copy and their calls,
// which ran in the 20 ms before. STAND_IN_CUPTI may be "unprivileged", or "blind" to see no
// kernels.
#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

constexpr size_t slot_bytes = 256;

CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
CUpti_BuffersCallbackCompleteFunc return_buffer = nullptr;

bool is_set_to(const std::string& fault) {
  const char* value = std::getenv("STAND_IN_CUPTI");
  return value != nullptr && value == fault;
}

// Another clock than Headroom's, as the real one has.
uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  request_buffer = request;
  return_buffer = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) {
  return is_set_to("unprivileged") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
  *text = "a stand-in's error";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  *timestamp = now_ns();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t /*id*/, const char** name) {
  *name = domain == CUPTI_CB_DOMAIN_DRIVER_API ? "cuLaunchKernel" : "cudaLaunchKernel_v7000";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/,
                                              size_t* dropped) {
  *dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + slot_bytes;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  if (flags == 0) return CUPTI_SUCCESS;
  uint8_t* buffer = nullptr;
  size_t size = 0;
  size_t most = 0;
  size_t used = 0;
  request_buffer(&buffer, &size, &most);
  const uint64_t origin_ns = now_ns() - 20'000'000;
  const auto add = [&](auto record, uint64_t start_us, uint64_t end_us) {
    record.start = origin_ns + 1000 * start_us;
    record.end = origin_ns + 1000 * end_us;
    std::memcpy(buffer + used, &record, sizeof record);
    used += slot_bytes;
  };
  const auto kernel = [&](const char* name, uint32_t stream, uint64_t start_us, uint64_t end_us) {
    add(CUpti_ActivityAPI{.kind = CUPTI_ACTIVITY_KIND_RUNTIME}, start_us - 50, start_us - 30);
    add(CUpti_ActivityAPI{.kind = CUPTI_ACTIVITY_KIND_DRIVER}, start_us - 45, start_us - 35);
    if (!is_set_to("blind"))
      add(
          CUpti_ActivityKernel4{
              .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .streamId = stream, .name = name},
          start_us, end_us);
  };
  add(CUpti_ActivityMemcpy{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                           .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
      0, 100);
  kernel("_Z4blurPfi", 1, 100, 1100);
  kernel("edges", 2, 600, 1400);
  kernel("_Z4blurPfi", 1, 4400, 5400);
  return_buffer(nullptr, 0, buffer, size, used);
  return CUPTI_SUCCESS;
}
