// cuSPARSELt. Its few types and numbers are declared here, as cusparseLt.h has them in 0.8, so that
// building needs no toolkit.
#include <array>
#include <forward_list>
#include <optional>

#include "probe/gemm.h"

namespace headroom::plugin {
namespace {

enum Compute { compute_32i = 0, compute_32f = 2 };
enum AlgorithmAttribute { config_id = 0, config_count = 1 };
enum MatmulAttribute { a_scale_mode = 10, b_scale_mode = 11, a_scales = 15, b_scales = 16 };
constexpr int scales_of_32 = 2;
constexpr int row_major = 2;
constexpr uint32_t alignment = 16;
constexpr int not_supported = 10;
constexpr int oldest_version = 600;

// The caller holds every object, and their size differs between versions; this is above them all.
struct alignas(16) Opaque {
  std::array<uint8_t, 16384> bytes{};
};

class CusparseLt final : public GemmLibrary {
 public:
  CusparseLt(Gpu& gpu, const Problem& problem, Operands operands)
      : gpu_(gpu), problem_(problem), operands_(operands), scales_(unit_scales(gpu, problem)) {
    create("Init", "Destroy", &handle_, &handle_);
    handle_owner_.swap(owners_);
    call("GetVersion", &handle_, &version_);
    if (version_ < oldest_version) throw std::runtime_error("cuSPARSELt is older than 0.6");
    plan({});
  }

  int algorithm_count() const override { return count_; }

  bool select(int algorithm) override {
    selected_ = algorithm;
    try {
      plan(algorithm);
      enqueue();
    } catch (const Unsupported&) {
      return false;
    }
    return true;
  }

  void enqueue() override {
    const float beta = 0;
    CUstream stream = gpu_.stream();
    call("Matmul", &handle_, &plan_, &problem_.alpha, pointer(*compressed_), pointer(operands_.b),
         &beta, pointer(operands_.c), pointer(operands_.c), pointer(*workspace_), &stream, 1);
  }

  std::string describe() const override {
    return "cuSPARSELt " + std::to_string(version_) + ", CUSPARSELT_MATMUL_ALG_CONFIG_ID " +
           std::to_string(selected_);
  }

 private:
  struct Unsupported : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  template <typename... Args>
  void call(const std::string& name, Args... args) const {
    const int status = library_.need<int(Args...)>(("cusparseLt" + name).c_str())(args...);
    if (status == not_supported) throw Unsupported("cuSPARSELt does not support it");
    if (status != 0)
      throw std::runtime_error("cusparseLt" + name + " failed with status " +
                               std::to_string(status));
  }

  Owner<void*> own(Opaque* object, const std::string& destroy) const {
    // Older versions have nothing to destroy in some objects, and no function for it.
    auto* function = library_.find<int(void*)>(("cusparseLt" + destroy).c_str());
    Owner<void*> owner(function);
    if (function != nullptr) owner.value = object;
    return owner;
  }

  template <typename... Args>
  void create(const char* name, const char* destroy, Opaque* object, Args... args) {
    call(name, args...);
    owners_.push_front(own(object, destroy));
  }

  // Everything is made afresh for each algorithm: the compressed form of A may depend on it, and
  // 0.8 crashes on a second plan from descriptors whose first was destroyed.
  void plan(std::optional<int> algorithm) {
    const auto& [input, output, sparse, m, n, k, b_transposed, alpha] = problem_;
    gpu_.synchronize();
    owners_.clear();
    const int64_t b_columns = b_transposed ? k : n;
    create("StructuredDescriptorInit", "MatDescriptorDestroy", &a_, &handle_, &a_, m, k, k,
           alignment, input->cuda_type, row_major, 0);
    create("DenseDescriptorInit", "MatDescriptorDestroy", &b_, &handle_, &b_, b_transposed ? n : k,
           b_columns, b_columns, alignment, input->cuda_type, row_major);
    create("DenseDescriptorInit", "MatDescriptorDestroy", &c_, &handle_, &c_, m, n, n, alignment,
           output->cuda_type, row_major);
    call("MatmulDescriptorInit", &handle_, &matmul_, 0, int{b_transposed}, &a_, &b_, &c_, &c_,
         int{input->is_integer() ? compute_32i : compute_32f});
    if (input->bits == 4) {
      for (const int mode : {a_scale_mode, b_scale_mode})
        call("MatmulDescSetAttribute", &handle_, &matmul_, mode, &scales_of_32, sizeof(int));
      for (const int scales : {a_scales, b_scales})
        call("MatmulDescSetAttribute", &handle_, &matmul_, scales, &scales_.value, sizeof(void*));
    }
    create("MatmulAlgSelectionInit", "MatmulAlgSelectionDestroy", &selection_, &handle_,
           &selection_, &matmul_, 0);
    call("MatmulAlgGetAttribute", &handle_, &selection_, int{config_count}, &count_, sizeof count_);
    if (algorithm)
      call("MatmulAlgSetAttribute", &handle_, &selection_, int{config_id}, &*algorithm,
           sizeof(int));
    create("MatmulPlanInit", "MatmulPlanDestroy", &plan_, &handle_, &plan_, &matmul_, &selection_);
    compress();
  }

  void compress() {
    size_t workspace_bytes = 0;
    size_t compressed_bytes = 0;
    size_t scratch_bytes = 0;
    call("MatmulGetWorkspace", &handle_, &plan_, &workspace_bytes);
    call("SpMMACompressedSize", &handle_, &plan_, &compressed_bytes, &scratch_bytes);
    workspace_.emplace(allocate(workspace_bytes));
    compressed_.emplace(allocate(compressed_bytes));
    const Buffer scratch = allocate(scratch_bytes);
    call("SpMMACompress", &handle_, &plan_, pointer(operands_.a), pointer(*compressed_),
         pointer(scratch), gpu_.stream());
    gpu_.synchronize();
  }

  Library library_{"libcusparseLt.so.0", "cuSPARSELt is not on the library path"};
  Gpu& gpu_;
  Problem problem_;
  Operands operands_;
  Buffer scales_;
  Opaque handle_, a_, b_, c_, matmul_, selection_, plan_;
  std::forward_list<Owner<void*>> handle_owner_;
  std::forward_list<Owner<void*>> owners_;  // The newest first, which is the order to end them in.
  std::optional<Buffer> workspace_;
  std::optional<Buffer> compressed_;
  int version_ = 0;
  int count_ = 0;
  int selected_ = 0;
};

}  // namespace

std::unique_ptr<GemmLibrary> open_cusparselt(Gpu& gpu, const Problem& problem, Operands operands) {
  return std::make_unique<CusparseLt>(gpu, problem, operands);
}

}  // namespace headroom::plugin
