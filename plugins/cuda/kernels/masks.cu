// These kernels take coarse planes to masks of a picture's size, in COCO's run lengths.

template <typename T>
struct alignas(16) Packet {
  static constexpr int size = 16 / sizeof(T);
  T values[size];
};

// Where the planes come last, neighbouring threads read far apart, so each reads whole packets.
template <typename T>
__device__ float mix_cell(const T* cell, int step, const float* weights, int count) {
  constexpr int size = Packet<T>::size;
  float sum = 0;
  int plane = 0;
  if (step == 1 && reinterpret_cast<unsigned long long>(cell) % alignof(Packet<T>) == 0) {
#pragma unroll 4
    for (; plane + size <= count; plane += size) {
      const Packet<T> packet = *reinterpret_cast<const Packet<T>*>(cell + plane);
#pragma unroll
      for (int i = 0; i < size; ++i)
        sum += weights[plane + i] * static_cast<float>(packet.values[i]);
    }
  }
#pragma unroll 16
  for (; plane < count; ++plane) sum += weights[plane] * static_cast<float>(cell[plane * step]);
  return sum;
}

KERNEL(mix_planes, HeadroomMaskMixing) {
  const HeadroomMask mask = work.masks[blockIdx.y];
  const HeadroomWindow& kept = mask.kept;
  const float* weights = work.weights + blockIdx.y * work.weights_each;
  with_type(work.planes.values, work.planes.type, [&](auto* planes) {
    FOR_GRID(at, mask.cells.width * mask.cells.height) {
      const int x = mask.cells.left + at % mask.cells.width;
      const int y = mask.cells.top + at / mask.cells.width;
      float sum = 0;
      if (x >= kept.left && x < kept.left + kept.width && y >= kept.top &&
          y < kept.top + kept.height) {
        const auto* cell = planes + (y * work.planes_width + x) * work.planes.entry_step +
                           mask.first_plane * work.planes.field_step;
        sum = mix_cell(cell, work.planes.field_step, weights, work.weights_each);
        if (work.takes_sigmoid) sum = sigmoid(sum);
      }
      work.cells[mask.cells_at + at] = sum;
    }
  });
}

// The last word of a column always has room for the edge below its last pixel.
__device__ int words_down(const HeadroomWindow& pixels) { return pixels.height / 32 + 1; }

KERNEL(threshold_masks, HeadroomMaskScaling) {
  const HeadroomMask mask = work.masks[blockIdx.y];
  const HeadroomWindow& pixels = mask.pixels;
  unsigned sure = 0;
  unsigned possible = 0;
  FOR_GRID(at, pixels.width * words_down(pixels)) {
    const HeadroomCellTaps column = work.columns[pixels.left - work.left + at % pixels.width];
    const int first_row = 32 * (at / pixels.width);
    // Several rows of pixels read the same rows of cells, so each is mixed across only once.
    int held_rows[4] = {-1, -1, -1, -1};
    float held[4] = {};
    unsigned word = 0;
    for (int bit = 0; bit < min(32, pixels.height - first_row); ++bit) {
      const HeadroomCellTaps row = work.rows[pixels.top - work.top + first_row + bit];
      float value = 0;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (row.index[j] != held_rows[j]) {
          const float* cells =
              work.cells + mask.cells_at + (row.index[j] - mask.cells.top) * mask.cells.width;
          held_rows[j] = row.index[j];
          held[j] = 0;
#pragma unroll
          for (int i = 0; i < 4; ++i)
            held[j] += cells[column.index[i] - mask.cells.left] * column.weight[i];
        }
        value += held[j] * row.weight[j];
      }
      word |= (value > work.threshold ? 1U : 0U) << bit;
      sure += value > work.margin ? 1 : 0;
      possible += value > -work.margin ? 1 : 0;
    }
    work.bits[mask.bits_at + at] = word;
  }
  if (work.margin == 0) return;
  if (sure > 0) atomicAdd(&work.masks[blockIdx.y].sure_count, sure);
  if (possible > 0) atomicAdd(&work.masks[blockIdx.y].possible_count, possible);
}

// Calls `visit` with each word of a column, in which a bit is set where the mask starts or ends.
template <typename Visit>
__device__ void for_each_change(const HeadroomRunEncoding& work, const HeadroomMask& mask, int x,
                                const Visit& visit) {
  const HeadroomWindow& pixels = mask.pixels;
  const unsigned* __restrict__ column = work.bits + mask.bits_at + x;
  const int last = pixels.height - 1;
  // A run goes on from the foot of one column to the head of the next, and ends with the picture.
  const bool is_whole = pixels.height == work.picture_height;
  const bool goes_on =
      (is_whole && x + 1 < pixels.width) || (pixels.left + x + 1 == work.picture_width &&
                                             pixels.top + pixels.height == work.picture_height);
  unsigned before = is_whole && x > 0 ? column[last / 32 * pixels.width - 1] >> last % 32 & 1 : 0;
  constexpr int at_once = 8;
  for (int first = 0; first < words_down(pixels); first += at_once) {
    unsigned words[at_once];
#pragma unroll
    for (int i = 0; i < at_once; ++i)
      words[i] = first + i < words_down(pixels) ? column[(first + i) * pixels.width] : 0;
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      unsigned changes = words[i] ^ (words[i] << 1 | before);
      before = words[i] >> 31;
      if (goes_on && first + i == pixels.height / 32) changes &= ~(1U << pixels.height % 32);
      visit(32 * (first + i), changes);
    }
  }
}

KERNEL(encode_runs, HeadroomRunEncoding) {
  constexpr unsigned group_size = 32;
  __shared__ unsigned counts[HEADROOM_MAX_THREADS];
  __shared__ unsigned group_counts[HEADROOM_MAX_THREADS / group_size];
  __shared__ unsigned edge_count;
  __shared__ unsigned first_run;

  const HeadroomMask mask = work.masks[blockIdx.y];
  const HeadroomWindow& pixels = mask.pixels;
  const int columns_each = (pixels.width + blockDim.x - 1) / blockDim.x;
  const int begin = threadIdx.x * columns_each;
  const int end = min(begin + columns_each, pixels.width);
  const unsigned groups = (blockDim.x + group_size - 1) / group_size;

  unsigned own = 0;
  for (int x = begin; x < end; ++x)
    for_each_change(work, mask, x, [&](int, unsigned changes) { own += __popc(changes); });
  counts[threadIdx.x] = own;
  __syncthreads();
  unsigned earlier = 0;
  for (unsigned other = threadIdx.x / group_size * group_size; other < threadIdx.x; ++other)
    earlier += counts[other];
  if ((threadIdx.x + 1) % group_size == 0 || threadIdx.x + 1 == blockDim.x)
    group_counts[threadIdx.x / group_size] = earlier + own;
  __syncthreads();
  for (unsigned group = 0; group < threadIdx.x / group_size; ++group)
    earlier += group_counts[group];
  if (threadIdx.x == 0) {
    unsigned total = 0;
    for (unsigned group = 0; group < groups; ++group) total += group_counts[group];
    edge_count = total;
    first_run = atomicAdd(work.used, total + 1);
    work.encoded[blockIdx.y] = {first_run, total + 1, mask.sure_count, mask.possible_count};
  }
  __syncthreads();
  if (first_run + edge_count >= work.room) return;

  unsigned* edges = work.edges + first_run;
  for (int x = begin; x < end; ++x) {
    const unsigned head = (pixels.left + x) * work.picture_height + pixels.top;
    for_each_change(work, mask, x, [&](int first_row, unsigned changes) {
      for (; changes != 0; changes &= changes - 1)
        edges[earlier++] = head + first_row + __ffs(changes) - 1;
    });
  }
  __syncthreads();
  FOR_BLOCK(run, edge_count + 1) {
    const unsigned to = run < edge_count ? edges[run] : work.picture_width * work.picture_height;
    work.runs[first_run + run] = to - (run > 0 ? edges[run - 1] : 0);
  }
}

KERNEL(find_winners, HeadroomWinnerSearch) {
  with_type(work.planes.values, work.planes.type, [&](auto* planes) {
    FOR_GRID(at, work.cells) {
      const auto* cell = planes + static_cast<long long>(at) * work.planes.entry_step;
      auto best = static_cast<float>(*cell);
      int winner = 0;
#pragma unroll 8
      for (int plane = 1; plane < work.plane_count; ++plane) {
        const auto value =
            static_cast<float>(cell[static_cast<long long>(plane) * work.planes.field_step]);
        winner = value > best ? plane : winner;
        best = value > best ? value : best;
      }
      work.winners[at] = winner;
    }
  });
}

KERNEL(label_pixels, HeadroomPixelLabelling) {
  const HeadroomTable& table = work.search.planes;
  with_type(table.values, table.type, [&](auto* planes) {
    FOR_GRID(at, work.width * work.height) {
      const HeadroomCellTaps column = work.columns[at / work.height];
      const HeadroomCellTaps row = work.rows[at % work.height];
      const auto cell = [&](int i, int j) {
        return static_cast<long long>(row.index[j]) * work.planes_width + column.index[i];
      };
      // A plane that wins all of a pixel's cells wins the pixel, and most pixels are such.
      int winner = work.search.winners[cell(0, 0)];
      bool is_contested = false;
#pragma unroll
      for (int tap = 1; tap < 16; ++tap) {
        if (column.weight[tap % 4] * row.weight[tap / 4] != 0)
          is_contested |= work.search.winners[cell(tap % 4, tap / 4)] != winner;
      }
      float best = __uint_as_float(0xff800000U);
      for (int plane = 0; is_contested && plane < work.search.plane_count; ++plane) {
        const auto* values = planes + static_cast<long long>(plane) * table.field_step;
        float value = 0;
#pragma unroll
        for (int tap = 0; tap < 16; ++tap) {
          const float weight = column.weight[tap % 4] * row.weight[tap / 4];
          if (weight != 0)
            value += weight * static_cast<float>(values[cell(tap % 4, tap / 4) * table.entry_step]);
        }
        winner = value > best ? plane : winner;
        best = value > best ? value : best;
      }
      work.labels[at] = winner;
    }
  });
}
