// Compiled at run time, after the text of include/headroom/frame_work.h.

enum { float32 = 1, uint8 = 2, float16 = 10, float64 = 11, bfloat16 = 16 };

constexpr int weight_one = 1 << HEADROOM_WEIGHT_BITS;

__device__ int whole_level(int sum) {
  return min(max((sum + weight_one / 2) >> HEADROOM_WEIGHT_BITS, 0), 255);
}

__device__ void store(void* target, int type, int index, float value) {
  if (type == float32) {
    static_cast<float*>(target)[index] = value;
  } else if (type == uint8) {
    static_cast<unsigned char*>(target)[index] = static_cast<unsigned char>(value + 0.5F);
  } else {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    static_cast<unsigned short*>(target)[index] = bits;
  }
}

// Pillow rounds each row's sum to a level and goes on in integers, which is kept to the bit.
__device__ void mix(const HeadroomResampling& work, int x, int y, float (&levels)[3]) {
  const int* columns = work.columns.taps + 2 * x * work.columns.taps_each;
  const int* rows = work.rows.taps + 2 * y * work.rows.taps_each;
  int whole[3] = {};
  for (int j = 0; j < work.rows.taps_each; ++j) {
    const int row = rows[2 * j];
    const int row_weight = rows[2 * j + 1];
    int across[3] = {};
    for (int i = 0; i < work.columns.taps_each; ++i) {
      const int column = columns[2 * i];
      const bool is_inside = row >= 0 && column >= 0;
      const unsigned char* pixel = work.pixels + 3 * (row * work.picture_width + column);
      for (int c = 0; c < 3; ++c)
        across[c] += (is_inside ? pixel[c] : work.outside_level) * columns[2 * i + 1];
    }
    for (int c = 0; c < 3; ++c) {
      whole[c] += whole_level(across[c]) * row_weight;
      levels[c] += across[c] * (1.0F / weight_one) * (row_weight * (1.0F / weight_one));
    }
  }
  for (int c = 0; c < 3; ++c) {
    if (work.rounding == HEADROOM_ROUND_EACH_PASS) levels[c] = whole_level(whole[c]);
    if (work.rounding == HEADROOM_ROUND_AT_THE_END)
      levels[c] = fminf(fmaxf(floorf(levels[c] + 0.5F), 0), 255);
  }
}

extern "C" __global__ void resample(const HeadroomResampling work) {
  const int width = work.columns.length;
  const int plane = width * work.rows.length;
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= plane) return;

  const int x = at % width - work.columns.first;
  const int y = at / width - work.rows.first;
  const bool is_kept = x >= 0 && x < work.columns.count && y >= 0 && y < work.rows.count;
  float levels[3] = {};
  if (is_kept) mix(work, x, y, levels);
  for (int c = 0; c < 3; ++c) {
    const float level = work.source[c] == 0   ? levels[0]
                        : work.source[c] == 1 ? levels[1]
                                              : levels[2];
    store(work.target, work.target_type, work.channels_first ? c * plane + at : 3 * at + c,
          is_kept ? level * work.scale[c] + work.offset[c] : work.padding[c]);
  }
}

__device__ float load(const void* source, int type, long long index) {
  if (type == float32) return static_cast<const float*>(source)[index];
  if (type == float64) return static_cast<float>(static_cast<const double*>(source)[index]);
  const unsigned short bits = static_cast<const unsigned short*>(source)[index];
  if (type == bfloat16) return __uint_as_float(static_cast<unsigned>(bits) << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

extern "C" __global__ void gather(const HeadroomGathering work) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= work.count) return;
  long long index = 0;
  unsigned rest = at;
#pragma unroll
  for (int axis = HEADROOM_MAX_GATHER_RANK - 1; axis >= 0; --axis) {
    if (axis >= work.rank) continue;
    index += rest % work.shape[axis] * work.strides[axis];
    rest /= work.shape[axis];
  }
  work.target[at] = load(work.source, work.source_type, index);
}
