// The calls that build an allocation by hand. Every one is checked: a call that fails is quick, and
// would pass for a fast one.
#include <algorithm>

#include "probe/measurements.h"

namespace headroom::plugin {
namespace {

CUmemAllocationProp device_memory(const Gpu& gpu) {
  if (gpu.attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 0) {
    throw std::runtime_error("this GPU has no virtual memory management");
  }
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu.device()};
  return properties;
}

size_t granularity(const CUmemAllocationProp& properties) {
  size_t bytes = 0;
  CU(cuMemGetAllocationGranularity, &bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  return bytes;
}

Owner<CUdeviceptr> range_owner(size_t bytes) {
  return Owner<CUdeviceptr>(
      [bytes](CUdeviceptr address) { CU_FUNCTION(cuMemAddressFree)(address, bytes); });
}

// Reserves a range if it can, and keeps the driver's reason if not.
struct Reserver {
  CUresult refusal = CUDA_SUCCESS;
  std::vector<Owner<CUdeviceptr>> held;

  bool reserve(size_t bytes) {
    CUdeviceptr address = 0;
    const CUresult result = CU_FUNCTION(cuMemAddressReserve)(&address, bytes, 0, 0, 0);
    if (result == CUDA_SUCCESS) {
      held.emplace_back(range_owner(bytes)).value = address;
    } else {
      refusal = result;
    }
    return result == CUDA_SUCCESS;
  }
};

}  // namespace

Json measure_virtual_memory(Gpu& gpu, const Json& request) {
  const CUmemAllocationProp properties = device_memory(gpu);
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const size_t page = granularity(properties);
  const size_t bytes = (request.at("bytes").get<size_t>() + page - 1) / page * page;

  std::vector<Owner<CUmemGenericAllocationHandle>> others;
  while (others.size() < request.at("live_handles").get<size_t>()) {
    CU(cuMemCreate, &others.emplace_back(CU_FUNCTION(cuMemRelease)).value, page, &properties, 0);
  }
  Json latencies;
  const auto map_and_unmap = [&](Json& into, CUdeviceptr address,
                                 CUmemGenericAllocationHandle handle) {
    record_us(into, "cuMemMap", [&] { CU(cuMemMap, address, bytes, 0, handle, 0); });
    record_us(into, "cuMemSetAccess", [&] { CU(cuMemSetAccess, address, bytes, &access, 1); });
    record_us(into, "cuMemUnmap", [&] { CU(cuMemUnmap, address, bytes); });
  };
  Json reused;
  repeat(400, 0.3, [&] {
    CUdeviceptr address = 0;
    CUmemGenericAllocationHandle handle = 0;
    record_us(latencies, "cuMemAddressReserve",
              [&] { CU(cuMemAddressReserve, &address, bytes, 0, 0, 0); });
    record_us(latencies, "cuMemCreate", [&] { CU(cuMemCreate, &handle, bytes, &properties, 0); });
    map_and_unmap(latencies, address, handle);
    map_and_unmap(reused, address, handle);
    record_us(latencies, "cuMemRelease", [&] { CU(cuMemRelease, handle); });
    record_us(latencies, "cuMemAddressFree", [&] { CU(cuMemAddressFree, address, bytes); });
  });
  return {{"bytes", bytes}, {"us", latencies}, {"reused_us", reused}};
}

Json measure_address_space(Gpu& gpu) {
  constexpr size_t step = size_t{1} << 28U;
  constexpr size_t beyond_any = size_t{1} << 57U;
  constexpr size_t max_ranges = 4096;
  device_memory(gpu);
  const size_t free_before = gpu.free_bytes();
  Reserver reserver;
  // Nothing may need to grow while the process's addresses are used up.
  reserver.held.reserve(max_ranges);

  size_t largest = 0;
  for (size_t more = beyond_any; more >= step; more /= 2) {
    if (reserver.reserve(largest + more)) largest += more;
    reserver.held.clear();
  }
  size_t total = 0;
  for (size_t bytes = largest; bytes >= step && reserver.held.size() < max_ranges;) {
    if (reserver.reserve(bytes)) {
      total += bytes;
    } else {
      bytes = bytes / 2 / step * step;
    }
  }
  const size_t free_after = gpu.free_bytes();
  const bool exhausted = reserver.held.size() < max_ranges;
  reserver.held.clear();
  return {
      {"largest_bytes", largest},  {"total_bytes", total},
      {"exhausted", exhausted},    {"refusal", cuda_error_text(reserver.refusal)},
      {"free_bytes", free_before}, {"used_bytes", free_before - std::min(free_before, free_after)}};
}

}  // namespace headroom::plugin
