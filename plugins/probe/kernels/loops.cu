// Multiplies the same operands again and again, from registers or shared memory, so that nothing
// but the arithmetic units limits it. Each thread, warp or warpgroup computes its own copy of
// D[M][N] = repeats x A[M][..] B[N][..]. Operands are counted in 32-bit words, which makes the
// layout of their fragments the same for every type.
//
// loop_source.cpp defines the kind, the sizes, and MULTIPLY(d, a, b).

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Leaves the cycles and nanoseconds that it lived for, which give the real clock.
struct Stopwatch {
  unsigned long long* result;
  long long cycles = clock64();
  unsigned long long start = nanoseconds();

  __device__ explicit Stopwatch(unsigned long long* target) : result(target) {}
  __device__ ~Stopwatch() {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    result[0] = clock64() - cycles;
    result[1] = nanoseconds() - start;
  }
};

#if defined(IDLE)

// Keeps the GPU busy at next to no power, for the clock that it has when nothing holds it back.
extern "C" __global__ void loop(unsigned long long* timing) {
  const Stopwatch stopwatch(timing);
  while (nanoseconds() - stopwatch.start < 5000000) {
  }
}

#else

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    loop(const unsigned* all_a, const unsigned* all_b, unsigned* all_d, int iterations,
         unsigned long long* timing) {
  const Stopwatch stopwatch(timing);
  all_d += (blockIdx.x * THREADS + threadIdx.x) / GROUP_THREADS * M * N;

#if defined(FMA)
  // Read through an index that is 0 but may differ by thread, so that the operands stay in ordinary
  // registers.
  float a[M], b[N], d[M * N] = {};
  for (int i = 0; i < M; ++i) a[i] = __uint_as_float(all_a[i + threadIdx.y]);
  for (int i = 0; i < N; ++i) b[i] = __uint_as_float(all_b[i + threadIdx.y]);
  for (int iteration = 0; iteration < iterations; ++iteration) {
#pragma unroll
    for (int repeat = 0; repeat < UNROLL; ++repeat) {
#pragma unroll
      for (int i = 0; i < M * N; ++i) d[i] = fmaf(a[i / N], b[i % N], d[i]);
    }
  }
#pragma unroll
  for (int i = 0; i < M * N; ++i) all_d[i] = __float_as_uint(d[i]);

#else
  constexpr int halves = M == 8 ? 1 : 2;  // A warp's rows come in groups of eight.
  const int row = threadIdx.x % GROUP_THREADS / 32 * 16 + threadIdx.x % 32 / 4;
  const int word = threadIdx.x % 4;
  unsigned a[halves * A_WORDS / 4];
  for (int i = 0; i < halves * A_WORDS / 4; ++i)
    a[i] = all_a[(row + i % halves * 8) * A_WORDS + word + i / halves * 4];
  unsigned d[N / 8 * halves * 2] = {};

#if defined(WGMMA)
  // Tiles of 8 rows by 16 bytes: neighbours along K lie 128 bytes apart, and along N a row of
  // tiles.
  __shared__ alignas(128) unsigned b[N * B_WORDS];
  for (int i = threadIdx.x; i < N * B_WORDS; i += THREADS) {
    const int n = i / B_WORDS, k = i % B_WORDS;
    b[n / 8 * 8 * B_WORDS + k / 4 * 32 + n % 8 * 4 + k % 4] = all_b[i];
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  const unsigned long long descriptor = (__cvta_generic_to_shared(b) & 0x3ffff) / 16 |
                                        (128ull / 16) << 16 | (32ull * B_WORDS / 16) << 32;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int i = 0; i < UNROLL; ++i) MULTIPLY(d, a, descriptor);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  }
  // Tells the compiler that the sums are only there after the wait.
#pragma unroll
  for (unsigned& sum : d) asm volatile("" : "+r"(sum)::"memory");

#else
  // Each eight columns are a chain of their own, which hides the instruction's latency.
  unsigned b[N / 8][B_WORDS / 4];
  for (int chain = 0; chain < N / 8; ++chain) {
    for (int i = 0; i < B_WORDS / 4; ++i)
      b[chain][i] = all_b[(chain * 8 + row) * B_WORDS + word + i * 4];
  }
  for (int iteration = 0; iteration < iterations; ++iteration) {
#pragma unroll
    for (int i = 0; i < UNROLL * N / 8; ++i)
      MULTIPLY((d + i % (N / 8) * halves * 2), a, b[i % (N / 8)]);
  }
#endif

#pragma unroll
  for (int i = 0; i < N / 8 * halves * 2; ++i) {
    all_d[(row + i / 2 % halves * 8) * N + i / (halves * 2) * 8 + word * 2 + i % 2] = d[i];
  }
#endif
}

#endif
