// Each kernel goes `passes` times over `count` 16-byte items, past L1, with four items in flight
// for each thread. Word i holds (i + salt) times an odd number, so that the host knows what they
// add up to.

constexpr int in_flight = 4;

template <typename Load, typename Store>
__device__ void sweep(size_t count, int passes, Load load, Store store) {
  const size_t tile = size_t{blockDim.x} * in_flight;
  for (int pass = 0; pass < passes; ++pass) {
    for (size_t first = blockIdx.x * tile + threadIdx.x; first < count; first += gridDim.x * tile) {
      uint4 items[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) items[i] = load(first + i * blockDim.x);
#pragma unroll
      for (int i = 0; i < in_flight; ++i) store(first + i * blockDim.x, items[i]);
    }
    asm volatile("" ::: "memory");  // Every pass must really be made.
  }
}

extern "C" __global__ void write_words(uint4* target, size_t count, int passes, unsigned salt) {
  const auto make = [=](size_t at) {
    const unsigned first = (unsigned(at) * 4 + salt) * MULTIPLIER;
    return make_uint4(first, first + MULTIPLIER, first + 2 * MULTIPLIER, first + 3 * MULTIPLIER);
  };
  sweep(count, passes, make, [=](size_t at, uint4 item) { __stcg(target + at, item); });
}

extern "C" __global__ void read_words(const uint4* source, size_t count, int passes,
                                      unsigned long long* total) {
  unsigned sum = 0;
  sweep(
      count, passes, [=](size_t at) { return __ldcg(source + at); },
      [&](size_t, uint4 item) { sum += item.x + item.y + item.z + item.w; });
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

extern "C" __global__ void copy_words(uint4* target, const uint4* source, size_t count,
                                      int passes) {
  sweep(
      count, passes, [=](size_t at) { return __ldcg(source + at); },
      [=](size_t at, uint4 item) { __stcg(target + at, item); });
}
