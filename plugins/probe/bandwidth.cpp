#include <algorithm>
#include <cstring>

#include "probe/formats.h"
#include "probe/measurements.h"

namespace headroom::plugin {
namespace {

constexpr unsigned threads = 256;
constexpr size_t tile_bytes = size_t{threads} * 4 * 16;

double gb_per_s(double bytes, double milliseconds) { return bytes / milliseconds / 1e6; }

// The kernels of kernels/memory.cu, on whole tiles.
class Sweeps {
 public:
  explicit Sweeps(Gpu& gpu) : gpu_(gpu), module_(gpu.compiled(memory_kernels_source()).get()) {}

  void write(CUdeviceptr target, size_t bytes, int passes, unsigned salt) const {
    gpu_.launch(module_.function("write_words"), blocks(bytes), threads, target, bytes / 16, passes,
                salt);
  }
  void read(CUdeviceptr source, size_t bytes, int passes) const {
    gpu_.launch(module_.function("read_words"), blocks(bytes), threads, source, bytes / 16, passes,
                total_.value);
  }
  void copy(CUdeviceptr target, CUdeviceptr source, size_t bytes, int passes) const {
    gpu_.launch(module_.function("copy_words"), blocks(bytes), threads, target, source, bytes / 16,
                passes);
  }

  // Fails unless the memory holds what `write` puts there with this salt. It checks `read` too.
  void check(CUdeviceptr source, size_t bytes, int passes, unsigned salt) const {
    uint64_t total = 0;
    gpu_.upload(total_, &total, sizeof total);
    read(source, bytes, passes);
    gpu_.download(&total, total_, sizeof total);
    const uint64_t words = bytes / 4;
    const uint64_t expected = (words / 2 * (words - 1) + words * salt) * word_multiplier * passes;
    if (static_cast<uint32_t>(total) != static_cast<uint32_t>(expected))
      throw WrongResult("the memory does not hold what was written");
  }

 private:
  // No more than are resident at once: a block that waited its turn would make all its passes over
  // a part small enough for the cache.
  unsigned blocks(size_t bytes) const {
    const unsigned resident = gpu_.sm_count() * 4;
    return static_cast<unsigned>(std::min<size_t>(bytes / tile_bytes, resident));
  }

  Gpu& gpu_;
  Module module_;
  Buffer total_ = allocate(8);
};

Json at_size(const Gpu& gpu, const Sweeps& sweeps, size_t bytes, size_t cache_bytes) {
  const Buffer buffer = allocate(bytes);
  const size_t half = bytes / 2;
  // Small sets are swept many times in one launch, so that the launch does not count. Large ones
  // once, since blocks that drift apart over many passes would find their parts in the cache.
  const int passes =
      bytes > cache_bytes
          ? 1
          : static_cast<int>(std::clamp<size_t>(cache_bytes * 16 / bytes, 1, 1001)) | 1;
  const double swept = static_cast<double>(bytes) * passes;
  Json reply;
  reply["write"] =
      gb_per_s(swept, gpu.burst_ms([&] { sweeps.write(buffer, bytes, passes, 1); }, 3));
  sweeps.check(buffer, bytes, passes, 1);
  reply["read"] = gb_per_s(swept, gpu.burst_ms([&] { sweeps.read(buffer, bytes, passes); }, 3));

  sweeps.write(buffer, half, 1, 3);
  const double by_kernel =
      gb_per_s(swept, gpu.burst_ms([&] { sweeps.copy(buffer + half, buffer, half, passes); }, 3));
  sweeps.check(buffer + half, half, 1, 3);
  sweeps.write(buffer, half, 1, 5);
  const Work by_driver = [&] { CU(cuMemcpyDtoDAsync, buffer + half, buffer, half, gpu.stream()); };
  reply["copy"] =
      std::max(by_kernel, gb_per_s(static_cast<double>(bytes), gpu.burst_ms(by_driver, 3)));
  sweeps.check(buffer + half, half, 1, 5);
  return reply;
}

}  // namespace

Json measure_bandwidth(Gpu& gpu, const Json& request) {
  const Sweeps sweeps(gpu);
  Json sizes = Json::array();
  for (const size_t bytes : request.at("bytes")) {
    sizes.push_back(at_size(gpu, sweeps, bytes, gpu.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)));
  }
  return {{"sizes", sizes}};
}

Json measure_transfers(Gpu& gpu, const Json& request) {
  const size_t bytes = request.at("bytes");
  const Sweeps sweeps(gpu);
  const Buffer device = allocate(bytes);
  std::vector<char> pageable(bytes);
  Owner<void*> pinned(CU_FUNCTION(cuMemFreeHost));
  CU(cuMemHostAlloc, &pinned.value, bytes, CU_MEMHOSTALLOC_DEVICEMAP);

  // On the host's clock, because the host does the work of a pageable copy.
  const auto best = [&](const Work& work) {
    double best_us = INFINITY;
    repeat(30, 0.3, [&] {
      best_us = std::min(best_us, host_us([&] {
                           work();
                           gpu.synchronize();
                         }));
    });
    return gb_per_s(static_cast<double>(bytes), best_us / 1e3);
  };
  Json reply;
  unsigned salt = 1;
  for (const auto& [kind, memory] :
       {std::pair<std::string, void*>("pageable", pageable.data()), {"pinned", pinned.value}}) {
    void* host = memory;
    sweeps.write(device, bytes, 1, salt += 2);
    reply[kind + "_to_host"] =
        best([&] { CU(cuMemcpyDtoHAsync, host, device, bytes, gpu.stream()); });
    sweeps.write(device, bytes, 1, 0);
    reply[kind + "_to_device"] =
        best([&] { CU(cuMemcpyHtoDAsync, device, host, bytes, gpu.stream()); });
    sweeps.check(device, bytes, 1, salt);
  }
  CUdeviceptr mapped = 0;
  CU(cuMemHostGetDevicePointer, &mapped, pinned, 0);
  reply["mapped_write"] = best([&] { sweeps.write(mapped, bytes, 1, 9); });
  reply["mapped_read"] = best([&] { sweeps.read(mapped, bytes, 1); });
  sweeps.check(mapped, bytes, 1, 9);
  return reply;
}

}  // namespace headroom::plugin
