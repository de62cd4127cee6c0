// C[M][N] = A[M][K] B, in a vendor's library, with every array row by row.
#pragma once

#include <memory>

#include "probe/formats.h"
#include "probe/gpu.h"

namespace headroom::plugin {

struct Problem {
  const Format* input;
  const Format* output;
  bool sparse;
  int64_t m;
  int64_t n;
  int64_t k;
  // B is stored as [N][K], which is cuBLAS's TN, or else as [K][N], its NN.
  bool b_transposed;
  float alpha;
};

struct Operands {
  CUdeviceptr a;
  CUdeviceptr b;
  CUdeviceptr c;
};

// A library, set up for one problem. It starts out with its default algorithm.
class GemmLibrary {
 public:
  virtual ~GemmLibrary() = default;
  virtual int algorithm_count() const = 0;
  // False if this one cannot do the problem.
  virtual bool select(int algorithm) = 0;
  virtual void enqueue() = 0;
  // What a user needs to get the selected algorithm.
  virtual std::string describe() const = 0;
};

std::unique_ptr<GemmLibrary> open_cublaslt(Gpu& gpu, const Problem& problem, Operands operands);
std::unique_ptr<GemmLibrary> open_cusparselt(Gpu& gpu, const Problem& problem, Operands operands);

// FP4 is scaled in blocks. These scales are all 1, so that their layout does not matter.
Buffer unit_scales(const Gpu& gpu, const Problem& problem);

// The libraries take device addresses as pointers.
inline void* pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Random operands on the device, and a library to multiply them.
class Gemm {
 public:
  Gemm(Gpu& gpu, const Json& request);

  GemmLibrary& library() { return *library_; }
  const Problem& problem() const { return problem_; }
  // Runs it once, and compares a sample of the result with the host's own sums.
  void check();

 private:
  Buffer upload(const RandomValues& values, int64_t count) const;

  Gpu& gpu_;
  Problem problem_;
  RandomValues a_;
  RandomValues b_;
  Buffer device_a_;
  Buffer device_b_;
  Buffer device_c_;
  std::unique_ptr<GemmLibrary> library_;
};

}  // namespace headroom::plugin
