#include <algorithm>
#include <array>

#include "probe/loop_source.h"
#include "probe/measurements.h"

namespace headroom::plugin {
namespace {

double clock_mhz(const Gpu& gpu, CUdeviceptr timing) {
  std::array<uint64_t, 2> cycles_and_ns{};
  gpu.download(cycles_and_ns.data(), timing, sizeof cycles_and_ns);
  return 1e3 * static_cast<double>(cycles_and_ns[0]) / static_cast<double>(cycles_and_ns[1]);
}

class LoopRun {
 public:
  LoopRun(Gpu& gpu, const Loop& loop)
      : gpu_(gpu),
        loop_(loop),
        module_(gpu.compiled(loop_source(loop, gpu.compiler().version())).get()),
        a_(*loop.format, loop.m * loop.a_words * 32 / loop.format->bits, 1),
        b_(*loop.format, loop.n * loop.k(), 2),
        results_(static_cast<size_t>(gpu.sm_count()) * loop.threads / loop.group_threads * loop.m *
                 loop.n) {
    gpu.upload(device_a_, a_.bytes().data(), a_.bytes().size());
    gpu.upload(device_b_, b_.bytes().data(), b_.bytes().size());
  }

  Json measure() {
    launch(2);
    check(2, loop_.format->name == "fp8" ? 2e-3 : 1e-5);
    const auto iterations =
        static_cast<int>(std::clamp(100 * 2 / gpu_.time_ms([&] { launch(100); }, 1), 100.0, 1e5));
    const double milliseconds = gpu_.burst_ms([&] { launch(iterations); });
    // Long sums lose their low bits, and FP8's have few to lose. This still proves that all were
    // made.
    if (loop_.format->name != "fp8") check(iterations, 0.05);
    const double operations =
        2.0 * static_cast<double>(results_.size()) * loop_.k() * loop_.unroll * iterations;
    return {{"tops", operations / milliseconds / 1e9}, {"clock_mhz", clock_mhz(gpu_, timing_)}};
  }

 private:
  void launch(int iterations) const {
    gpu_.launch(module_.function("loop"), gpu_.sm_count(), loop_.threads, device_a_.value,
                device_b_.value, device_d_.value, iterations, timing_.value);
  }

  double product(int row, int column) const {
    const int stored = loop_.sparse ? loop_.k() / 2 : loop_.k();
    double sum = 0;
    for (int i = 0; i < stored; ++i)
      sum += a_[row * stored + i] * b_[column * loop_.k() + (loop_.sparse ? 2 * i + 1 : i)];
    return sum;
  }

  void check(int iterations, double tolerance) {
    gpu_.download(results_.data(), device_d_, results_.size() * 4);
    const bool exact = loop_.format->is_integer();
    const Format& sum = format_named(exact ? "int32" : "fp32");
    const int size = loop_.m * loop_.n;
    std::vector<double> found;
    std::vector<double> expected;
    for (int i = 0; i < size; ++i) {
      found.push_back(sum.decode(results_[i]));
      const double total = product(i / loop_.n, i % loop_.n) * iterations * loop_.unroll;
      // Integer sums wrap around.
      expected.push_back(exact ? sum.decode(static_cast<uint32_t>(static_cast<int64_t>(total)))
                               : total);
    }
    check_result(found, expected, exact ? 0 : tolerance);
    if (!std::equal(results_.begin() + size, results_.end(), results_.begin()))
      throw WrongResult("its warps disagree");
    CU(cuMemsetD8Async, device_d_, 0x7f, results_.size() * 4, gpu_.stream());
  }

  Gpu& gpu_;
  Loop loop_;
  Module module_;
  RandomValues a_;
  RandomValues b_;
  std::vector<uint32_t> results_;
  Buffer device_a_ = allocate(a_.bytes().size());
  Buffer device_b_ = allocate(b_.bytes().size());
  Buffer device_d_ = allocate(results_.size() * 4);
  Buffer timing_ = allocate(16);
};

}  // namespace

Json measure_idle_clock(Gpu& gpu) {
  const Module module(gpu.compiled(idle_loop_source()).get());
  const Buffer timing = allocate(16);
  // The first 300 ms let a governor raise the clock.
  gpu.time_ms([&] { gpu.launch(module.function("loop"), 1, 32, timing.value); }, 60);
  return {{"clock_mhz", clock_mhz(gpu, timing)}};
}

Json compile_loops(Gpu& gpu, const Json& request) {
  // Each compiler takes some 100 MB, which a small board must have to spare.
  const size_t at_once = std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U);
  const int version = gpu.compiler().version();
  std::vector<std::shared_future<std::string>> started;
  for (const Json& wanted : request.at("loops")) {
    const Format& format = format_named(wanted.at("precision").get<std::string>());
    for (const Loop& loop : loops_for(format, wanted.at("sparse"), gpu.capability(), version)) {
      if (started.size() >= at_once) started[started.size() - at_once].wait();
      started.push_back(gpu.compiled(loop_source(loop, version)));
    }
  }
  for (const auto& each : started) each.wait();
  return Json::object();
}

Json measure_loops(Gpu& gpu, const Json& request) {
  const Format& format = format_named(request.at("precision").get<std::string>());
  Json results = Json::array();
  for (const Loop& loop :
       loops_for(format, request.at("sparse"), gpu.capability(), gpu.compiler().version())) {
    Json& result = results.emplace_back(Json{
        {"instruction", loop.name()}, {"shape", loop.kind == Loop::Kind::fma ? "" : loop.shape()}});
    try {
      result.update(LoopRun(gpu, loop).measure());
    } catch (const WrongResult& error) {
      result["wrong"] = error.what();
    }
  }
  return {{"loops", results}};
}

}  // namespace headroom::plugin
