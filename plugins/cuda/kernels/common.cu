// All kernels share these loops, and these ways to read and write numbers.

#define FOR_BLOCK(index, count) \
  for (unsigned index = threadIdx.x; index < static_cast<unsigned>(count); index += blockDim.x)
#define FOR_GRID(index, count)                                 \
  for (unsigned index = blockIdx.x * blockDim.x + threadIdx.x; \
       index < static_cast<unsigned>(count); index += gridDim.x * blockDim.x)

enum { float32 = 1, uint8 = 2, int32 = 6, float16 = 10, float64 = 11, bfloat16 = 16 };

struct Half {
  unsigned short bits;
  __device__ operator float() const { return half_value(bits); }
};

struct BrainFloat {
  unsigned short bits;
  __device__ operator float() const { return __uint_as_float(static_cast<unsigned>(bits) << 16); }
};

// A loop that lies inside `use` can have several loads in flight.
template <typename Use>
__device__ auto with_type(const void* values, int type, const Use& use) {
  if (type == float32) return use(static_cast<const float*>(values));
  if (type == float16) return use(static_cast<const Half*>(values));
  if (type == bfloat16) return use(static_cast<const BrainFloat*>(values));
  return use(static_cast<const double*>(values));
}

__device__ float load(const void* values, int type, long long index) {
  return with_type(values, type, [&](auto* typed) { return static_cast<float>(typed[index]); });
}

__device__ float load(const HeadroomTable& table, int entry, int field) {
  return load(table.values, table.type, entry * table.entry_step + field * table.field_step);
}

__device__ void store(void* target, int type, unsigned index, float value) {
  if (type == float32) {
    static_cast<float*>(target)[index] = value;
  } else if (type == uint8) {
    static_cast<unsigned char*>(target)[index] = static_cast<unsigned char>(value + 0.5F);
  } else {
    static_cast<unsigned short*>(target)[index] = half_bits(value);
  }
}

__device__ float sigmoid(float logit) { return 1 / (1 + expf(-logit)); }

__device__ bool is_finite(float value) { return fabsf(value) <= 3.4028235e38F; }
