// The kernels are compiled at run time as one text: include/headroom/kernel_arguments.h, this file,
// common.cu and then the others. Only this file needs a GPU's compiler. The rest give the same
// results with one thread in a block, which is how the tests run them on a CPU.

#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif
#define KERNEL(name, Arguments)                                      \
  extern "C" __global__ void __launch_bounds__(HEADROOM_MAX_THREADS) \
      name(const IN_PLACE Arguments work)

__device__ unsigned short half_bits(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

__device__ float half_value(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
