#include "probe/gemm.h"

#include <cxxabi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "probe/measurements.h"

namespace headroom::plugin {
namespace {

// Operands repeat after this many elements: eight times a prime, so that no two rows are alike.
constexpr size_t period = size_t{8} * 32771;

size_t bytes_of(const Format& format, int64_t count) { return (count * format.bits + 7) / 8; }

// The outputs are those that PyTorch gives for the same call.
Problem read_problem(const Json& request) {
  const Format& input = format_named(request.at("precision").get<std::string>());
  Problem problem{&input,          &input,          request.at("sparse"),         request.at("m"),
                  request.at("n"), request.at("k"), request.at("layout") == "TN", 1};
  if (input.name == "tf32") problem.output = &format_named("fp32");
  if (input.name == "fp8" || input.name == "fp4") problem.output = &format_named("bf16");
  if (input.is_integer() && !problem.sparse) problem.output = &format_named("int32");
  // Brings the sums to a deviation of about 30, so that they use a byte's range.
  if (input.is_integer() && problem.sparse)
    problem.alpha = 0.0078F / std::sqrt(static_cast<float>(problem.k));
  return problem;
}

// FP32's is tight enough to tell if TF32 ran in its place.
double tolerance_of(const Problem& problem) {
  if (problem.output->name == "int32") return 0;
  if (problem.input->name == "fp32") return 5e-5;
  return problem.input->name == "tf32" || problem.input->name == "fp16" ? 3e-3 : 3e-2;
}

// Without its arguments, which can run to thousands of characters.
std::string readable(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  std::string name = demangled ? demangled.get() : symbol;
  if (name.starts_with("void ")) name.erase(0, 5);
  return name.substr(0, std::min<size_t>(name.find('('), 160));
}

// A captured graph's printout is the one place that names kernels without a profiler, or root.
std::vector<std::string> kernel_names(const Gpu& gpu, const Work& work) {
  const int file = memfd_create("graph", MFD_CLOEXEC);
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  std::ifstream printout(path);
  const CUresult printed = CU_FUNCTION(cuGraphDebugDotPrint)(gpu.capture(work), path.c_str(),
                                                             CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE);
  close(file);
  check_cuda(printed, "cuGraphDebugDotPrint");
  std::vector<std::string> names;
  for (std::string line; std::getline(printout, line);) {
    const size_t end = line.find(R"(\<\<\<)");
    if (end == std::string::npos) continue;
    const size_t start = line.rfind("| ", end) + 2;
    names.push_back(readable(line.substr(start, end - start)));
  }
  return names;
}

// The host cannot enqueue `small` products as fast as they run, so those go into a graph.
double time_ms(const Gpu& gpu, GemmLibrary& library, bool small, int bursts) {
  const Work once = [&] { library.enqueue(); };
  if (!small) return gpu.burst_ms(once, bursts);
  constexpr int in_graph = 20;
  const auto graph = instantiate(gpu.capture([&] {
    for (int i = 0; i < in_graph; ++i) once();
  }));
  return gpu.burst_ms([&] { CU(cuGraphLaunch, graph, gpu.stream()); }, bursts) / in_graph;
}

// One burst for each algorithm, and then the full measurement for the best three.
double search(const Gpu& gpu, GemmLibrary& library, bool small, int& tried) {
  std::vector<std::pair<double, int>> ranking;
  for (int algorithm = 0; algorithm < library.algorithm_count(); ++algorithm) {
    if (library.select(algorithm)) ranking.emplace_back(time_ms(gpu, library, small, 1), algorithm);
  }
  if (ranking.empty()) throw std::runtime_error("the library has no algorithm for it");
  tried = static_cast<int>(ranking.size());
  std::ranges::sort(ranking);
  ranking.resize(std::min<size_t>(ranking.size(), 3));
  for (auto& [milliseconds, algorithm] : ranking) {
    library.select(algorithm);
    milliseconds = time_ms(gpu, library, small, 5);
  }
  const auto [best_ms, best] = std::ranges::min(ranking);
  library.select(best);
  return best_ms;
}

}  // namespace

Buffer unit_scales(const Gpu& gpu, const Problem& problem) {
  constexpr unsigned char one_in_e4m3 = 0x38;
  const size_t bytes =
      problem.input->bits == 4 ? (std::max(problem.m, problem.n) + 127) * (problem.k / 16 + 4) : 1;
  Buffer scales = allocate(bytes);
  CU(cuMemsetD8Async, scales, one_in_e4m3, bytes, gpu.stream());
  return scales;
}

Gemm::Gemm(Gpu& gpu, const Json& request)
    : gpu_(gpu),
      problem_(read_problem(request)),
      a_(*problem_.input, period, 1, problem_.sparse),
      b_(*problem_.input, period + 8, 2),
      device_a_(upload(a_, problem_.m * problem_.k)),
      device_b_(upload(b_, problem_.n * problem_.k)),
      device_c_(allocate(bytes_of(*problem_.output, problem_.m * problem_.n))),
      library_((problem_.sparse ? open_cusparselt : open_cublaslt)(
          gpu, problem_, {device_a_, device_b_, device_c_})) {}

Buffer Gemm::upload(const RandomValues& values, int64_t count) const {
  const size_t bytes = bytes_of(*problem_.input, count);
  Buffer buffer = allocate(bytes);
  gpu_.upload(buffer, values.bytes().data(), std::min(bytes, values.bytes().size()));
  for (size_t filled = values.bytes().size(); filled < bytes; filled *= 2) {
    CU(cuMemcpyDtoDAsync, buffer + filled, buffer, std::min(filled, bytes - filled), gpu_.stream());
  }
  return buffer;
}

void Gemm::check() {
  const auto& [input, output, sparse, m, n, k, b_transposed, alpha] = problem_;
  CU(cuMemsetD8Async, device_c_, 0x7f, bytes_of(*output, m * n), gpu_.stream());
  library_->enqueue();
  std::mt19937_64 random(3);
  std::vector<double> found;
  std::vector<double> expected;
  for (int sample = 0; sample < 128; ++sample) {
    const int64_t at = sample < 2 ? sample * (m * n - 1) : static_cast<int64_t>(random() % (m * n));
    uint32_t code = 0;
    gpu_.download(&code, device_c_ + bytes_of(*output, at), bytes_of(*output, 1));
    found.push_back(output->decode(code));
    double sum = 0;
    for (int64_t i = 0; i < k; ++i)
      sum += a_[at / n * k + i] * b_[b_transposed ? at % n * k + i : i * n + at % n];
    expected.push_back(output->name == "int8" ? std::clamp(alpha * sum, -128.0, 127.0) : sum);
  }
  check_result(found, expected, tolerance_of(problem_));
}

Json measure_gemm(Gpu& gpu, const Json& request) {
  Gemm gemm(gpu, request);
  GemmLibrary& library = gemm.library();
  const Work once = [&] { library.enqueue(); };
  gemm.check();
  const bool small = gpu.time_ms(once, 1) < 0.1;
  const double default_ms = time_ms(gpu, library, small, 5);
  Json reply = {{"output_type", gemm.problem().output->name},
                {"default_ms", default_ms},
                {"searched_ms", default_ms},
                {"algorithm", "the library's default"},
                {"kernels", kernel_names(gpu, once)}};
  int tried = 0;
  if (const double searched_ms = search(gpu, library, small, tried); searched_ms < default_ms) {
    gemm.check();
    reply.update({{"searched_ms", searched_ms},
                  {"algorithm", library.describe()},
                  {"kernels", kernel_names(gpu, once)}});
  }
  reply["algorithms_tried"] = tried;
  return reply;
}

}  // namespace headroom::plugin
