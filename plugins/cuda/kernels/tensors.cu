// These kernels copy and reduce tensors.

KERNEL(copy_tensor, HeadroomCopy) {
  FOR_GRID(at, work.count) {
    if (work.source_type == int32) {
      static_cast<int*>(work.target)[at] = static_cast<const int*>(work.source)[at];
      continue;
    }
    long long index = 0;
    unsigned rest = at;
    for (int axis = work.rank - 1; axis > 0; --axis) {
      index += rest % work.shape[axis] * work.strides[axis];
      rest /= work.shape[axis];
    }
    index += rest * work.strides[0];
    store(work.target, work.target_type, at, load(work.source, work.source_type, index));
  }
}

KERNEL(find_non_finite, HeadroomNumberCheck) {
  const HeadroomChecked& tensor = work.tensors[blockIdx.y];
  with_type(tensor.values, tensor.type, [&](auto* values) {
    // The usual tensor is only read. Infinity and NaN both make this sum NaN.
    float sum = 0;
#pragma unroll 8
    FOR_GRID(at, tensor.count) sum += 0 * static_cast<float>(values[at]);
    if (sum == 0) return;
    // The flags are in the host's memory, so a thread sets each only once.
    int* last_flag = nullptr;
    FOR_GRID(at, tensor.count) {
      const auto value = static_cast<float>(values[at]);
      int* flag = value != value ? tensor.nan_flags + at / tensor.row_length : work.infinity_flag;
      if (is_finite(value) || flag == last_flag) continue;
      *flag = 1;
      last_flag = flag;
    }
  });
}

KERNEL(find_peaks, HeadroomPeakSearch) {
  __shared__ float greatest[HEADROOM_MAX_THREADS];
  __shared__ unsigned places[HEADROOM_MAX_THREADS];
  const int cells = work.width * work.height;
  with_type(work.maps, work.type, [&](auto* maps) {
    const auto* map = maps + static_cast<long long>(blockIdx.x) * cells;
    float best = __uint_as_float(0xff800000U);
    unsigned place = 0;
#pragma unroll 8
    FOR_BLOCK(cell, cells) {
      const auto value = static_cast<float>(map[cell]);
      place = value > best ? cell : place;
      best = value > best ? value : best;
    }
    greatest[threadIdx.x] = best;
    places[threadIdx.x] = place;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (unsigned other = 1; other < blockDim.x; ++other) {
      if (greatest[other] < best || (greatest[other] == best && places[other] > place)) continue;
      best = greatest[other];
      place = places[other];
    }
    const int x = place % work.width;
    const int y = place / work.width;
    const auto at = [&](int column, int row) {
      return static_cast<float>(map[min(max(row, 0), work.height - 1) * work.width +
                                    min(max(column, 0), work.width - 1)]);
    };
    work.peaks[blockIdx.x] = {x,           y, at(x, y), at(x - 1, y), at(x + 1, y), at(x, y - 1),
                              at(x, y + 1)};
  });
}

KERNEL(find_cosines, HeadroomCosines) {
  with_type(work.table.values, work.table.type, [&](auto* values) {
    FOR_GRID(entry, work.entries) {
      float product = 0;
      float square = 0;
      float own = 0;
#pragma unroll 8
      for (int field = 0; field < work.fields; ++field) {
        const auto value = static_cast<float>(
            values[entry * work.table.entry_step + field * work.table.field_step]);
        product += work.target[field] * value;
        square += value * value;
        own += work.target[field] * work.target[field];
      }
      work.cosines[entry] = square * own > 0 ? product / sqrtf(square * own) : 0;
    }
  });
}
