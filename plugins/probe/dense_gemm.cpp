// cuBLASLt. Its few types and numbers are declared here, as cublasLt.h has them in CUDA 12 and 13,
// so that building needs no toolkit.
#include <array>

#include "probe/gemm.h"

namespace headroom::plugin {
namespace {

enum Compute { compute_32f = 68, compute_32i = 72, compute_tf32 = 77 };
enum MatmulAttribute {
  transpose_a = 3,
  a_scales = 17,
  b_scales = 18,
  fast_accumulation = 25,
  a_scale_mode = 31,
  b_scale_mode = 32
};
constexpr int max_workspace_preference = 1;
constexpr int32_t scales_of_16 = 1;
constexpr int not_supported = 15;

struct Heuristic {
  std::array<uint64_t, 8> algorithm;
  size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

class CublasLt final : public GemmLibrary {
 public:
  CublasLt(Gpu& gpu, const Problem& problem, Operands operands)
      : library_(gpu.toolkit_library("cublasLt")),
        stream_(gpu.stream()),
        problem_(problem),
        operands_(operands),
        scales_(unit_scales(gpu, problem)) {
    const bool integer = problem.input->is_integer();
    const int float_compute = problem.input->name == "tf32" ? compute_tf32 : compute_32f;
    call("Create", &handle_.value);
    call("MatmulDescCreate", &matmul_.value, integer ? int{compute_32i} : float_compute,
         format_named(integer ? "int32" : "fp32").cuda_type);
    // cuBLAS goes column by column, so it computes the transposed product, with B first.
    set(transpose_a, int32_t{problem.b_transposed});
    const auto layout = [&](Owner<void*>& target, const Format* format, int64_t rows,
                            int64_t columns) {
      call("MatrixLayoutCreate", &target.value, format->cuda_type, rows, columns, rows);
    };
    layout(b_, problem.input, problem.b_transposed ? problem.k : problem.n,
           problem.b_transposed ? problem.n : problem.k);
    layout(a_, problem.input, problem.k, problem.m);
    layout(c_, problem.output, problem.n, problem.m);
    if (problem.input->bits == 4) {
      for (const auto mode : {a_scale_mode, b_scale_mode}) set(mode, scales_of_16);
      for (const auto scales : {a_scales, b_scales}) set(scales, scales_.value);
    }
    find_algorithms();
    careful_count_ = count_;
    // FP8 has a second set, which keeps its partial sums in fewer bits.
    if (problem.input->name == "fp8") {
      set(fast_accumulation, int8_t{1});
      find_algorithms();
      set(fast_accumulation, int8_t{0});
    }
  }

  int algorithm_count() const override { return count_; }

  bool select(int algorithm) override {
    selected_ = &heuristics_.at(algorithm);
    if (count_ > careful_count_)
      set(fast_accumulation, static_cast<int8_t>(algorithm >= careful_count_));
    return selected_->status == 0;
  }

  // The default call names no algorithm and lends no workspace.
  void enqueue() override {
    const float float_one = 1;
    const int32_t integer_one = 1;
    const int32_t zero = 0;
    const void* alpha =
        problem_.input->is_integer() ? static_cast<const void*>(&integer_one) : &float_one;
    call("Matmul", handle_.value, matmul_.value, alpha, pointer(operands_.b), b_.value,
         pointer(operands_.a), a_.value, &zero, pointer(operands_.c), c_.value,
         pointer(operands_.c), c_.value, selected_, pointer(workspace_),
         selected_ != nullptr ? workspace_bytes : 0, stream_);
  }

  std::string describe() const override {
    const auto setting = [&](int attribute, size_t size) {
      int32_t value = 0;
      size_t written = 0;
      call("MatmulAlgoConfigGetAttribute", selected_, attribute, &value, size, &written);
      return std::to_string(value);
    };
    const auto index = selected_ - heuristics_.data();
    const std::string which = index < careful_count_
                                  ? std::to_string(index)
                                  : std::to_string(index - careful_count_) + " under FAST_ACCUM";
    return "cuBLASLt " + std::to_string(library_.need<size_t()>("cublasLtGetVersion")()) +
           ", heuristic " + which + " with a 32 MiB workspace (algorithm " + setting(0, 4) +
           ", tile " + setting(1, 4) + ", stages " + setting(6, 4) + ", split-K " + setting(2, 4) +
           ", cluster " + setting(8, 2) + ")";
  }

 private:
  static constexpr int heuristics_wanted = 8;
  static constexpr size_t workspace_bytes = size_t{32} << 20U;

  template <typename... Args>
  void call(const std::string& name, Args... args) const {
    const int status = library_.need<int(Args...)>(("cublasLt" + name).c_str())(args...);
    if (status == not_supported) throw std::runtime_error("cuBLASLt does not support it");
    if (status != 0)
      throw std::runtime_error("cublasLt" + name + " failed with status " + std::to_string(status));
  }

  template <typename Value>
  void set(MatmulAttribute attribute, Value value) {
    call("MatmulDescSetAttribute", matmul_.value, int{attribute}, &value, sizeof value);
  }

  Owner<void*> owner(const char* destroy) const {
    return Owner<void*>(library_.need<int(void*)>(destroy));
  }

  void find_algorithms() {
    Owner<void*> preference = owner("cublasLtMatmulPreferenceDestroy");
    call("MatmulPreferenceCreate", &preference.value);
    call("MatmulPreferenceSetAttribute", preference.value, max_workspace_preference,
         &workspace_bytes, sizeof workspace_bytes);
    int found = 0;
    call("MatmulAlgoGetHeuristic", handle_.value, matmul_.value, b_.value, a_.value, c_.value,
         c_.value, preference.value, heuristics_wanted, heuristics_.data() + count_, &found);
    count_ += found;
  }

  Library library_;
  CUstream stream_;
  Problem problem_;
  Operands operands_;
  Buffer scales_;
  Buffer workspace_ = allocate(workspace_bytes);
  Owner<void*> handle_ = owner("cublasLtDestroy");
  Owner<void*> matmul_ = owner("cublasLtMatmulDescDestroy");
  Owner<void*> a_ = owner("cublasLtMatrixLayoutDestroy");
  Owner<void*> b_ = owner("cublasLtMatrixLayoutDestroy");
  Owner<void*> c_ = owner("cublasLtMatrixLayoutDestroy");
  std::array<Heuristic, 2 * heuristics_wanted> heuristics_{};
  int careful_count_ = 0;
  int count_ = 0;
  const Heuristic* selected_ = nullptr;
};

}  // namespace

std::unique_ptr<GemmLibrary> open_cublaslt(Gpu& gpu, const Problem& problem, Operands operands) {
  return std::make_unique<CublasLt>(gpu, problem, operands);
}

}  // namespace headroom::plugin
