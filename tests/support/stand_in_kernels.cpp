// Stands in for NVRTC and for launching kernels. The CUDA plug-in's own kernels are compiled here
// for the CPU, and run block after block with one thread in each.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "base/float16.h"
#include "headroom/kernel_arguments.h"

void stand_in_launch(CUstream stream, std::function<bool()> work);
void* stand_in_device_memory(const void* pointer, size_t bytes);

// NOLINTBEGIN
namespace kernels {

struct Index {
  unsigned x = 0;
  unsigned y = 0;
};
constexpr Index threadIdx{0, 0};
constexpr Index blockDim{1, 1};
thread_local Index blockIdx;
thread_local Index gridDim;

using std::max;
using std::min;
void __syncthreads() {}
int __ffs(unsigned bits) { return std::countr_zero(bits) + 1; }
int __popc(unsigned bits) { return std::popcount(bits); }
double __dmul_rn(double a, double b) { return a * b; }
float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
unsigned atomicAdd(unsigned* sum, unsigned more) { return std::exchange(*sum, *sum + more); }
void atomicAnd(unsigned* bits, unsigned kept) { *bits &= kept; }
unsigned short half_bits(float value) { return headroom::to_float16(value); }
float half_value(unsigned short bits) { return headroom::from_float16(bits); }

#define __device__
#define __shared__ static thread_local
#define KERNEL(name, Arguments) void name(const Arguments& work)
#include "cuda/kernels/common.cu"
#include "cuda/kernels/masks.cu"
#include "cuda/kernels/objects.cu"
#include "cuda/kernels/pictures.cu"
#include "cuda/kernels/tensors.cu"

}  // namespace kernels

struct CUfunc_st {
  std::function<bool()> (*bind)(const void* arguments, unsigned columns, unsigned rows);
};
// NOLINTEND

namespace {

// Device addresses are invalid on the host, so each among the arguments is turned into a valid one.
template <typename Arguments, void (*kernel)(const Arguments&)>
std::function<bool()> bind_arguments(const void* given, unsigned columns, unsigned rows) {
  return [=, arguments = *static_cast<const Arguments*>(given)] {
    auto words = std::bit_cast<std::array<void*, sizeof(Arguments) / sizeof(void*)>>(arguments);
    for (void*& word : words) {
      if (void* memory = stand_in_device_memory(word, 0)) word = memory;
    }
    const auto work = std::bit_cast<Arguments>(words);
    kernels::gridDim = {columns, rows};
    for (unsigned block = 0; block < columns * rows; ++block) {
      kernels::blockIdx = {block % columns, block / columns};
      kernel(work);
    }
    return true;
  };
}

}  // namespace

CUresult cuModuleLoad(CUmodule* /*module*/, const char* /*file*/) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
#define ENTRY(name, Arguments) {#name, {bind_arguments<Arguments, kernels::name>}},
  static std::map<std::string, CUfunc_st> functions = {HEADROOM_KERNELS(ENTRY)};
  if (!functions.contains(name)) return CUDA_ERROR_NOT_FOUND;
  *function = &functions.at(name);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned columns, unsigned rows, unsigned /*layers*/,
                        unsigned threads, unsigned /*height*/, unsigned /*depth*/,
                        unsigned /*shared_bytes*/, CUstream stream, void** arguments,
                        void** /*extra*/) {
  if (columns == 0 || rows == 0 || rows > UINT16_MAX || threads > HEADROOM_MAX_THREADS)
    return CUDA_ERROR_INVALID_VALUE;
  stand_in_launch(stream, function->bind(arguments[0], columns, rows));
  return CUDA_SUCCESS;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvrtcVersion(int* major, int* minor) {
  *major = 12;
  *minor = 8;
  return 0;
}
int nvrtcCreateProgram(void** program, const char* /*source*/, const char* /*name*/, int /*count*/,
                       void* /*headers*/, void* /*names*/) {
  *program = nullptr;
  return 0;
}
int nvrtcCompileProgram(void* /*program*/, int /*count*/, const char* const* /*options*/) {
  return 0;
}
int nvrtcGetCUBINSize(void* /*program*/, size_t* size) {
  *size = 0;
  return 0;
}
int nvrtcGetCUBIN(void* /*program*/, char* /*code*/) { return 0; }
int nvrtcDestroyProgram(void** /*program*/) { return 0; }
}
// NOLINTEND(readability-identifier-naming)
