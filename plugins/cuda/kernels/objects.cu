// These kernels find a detector's objects: they decode boxes, keep what scores enough, and do NMS.

KERNEL(activate_grid, HeadroomGridActivation) {
  FOR_GRID(at, (4 + work.classes) * work.cells) {
    const int field = at / work.cells;
    const int cell = at % work.cells;
    // The objectness lies between the box and the classes.
    const float value = load(work.planes, cell, field < 4 ? field : field + 1);
    float& result = work.table[field * work.table_width + cell];
    if (field < 2) {
      const int place = field == 0 ? cell % work.columns : cell / work.columns;
      result = (place + 0.5F + (sigmoid(value) - 0.5F) * work.spread) * work.stride;
    } else if (field < 4) {
      result = (field == 2 ? work.anchor_width : work.anchor_height) * expf(value);
    } else {
      result = sigmoid(load(work.planes, cell, 4)) * sigmoid(value);
    }
  }
}

using Key = unsigned long long;

// A greater key is a better score, or the same score earlier in the tensor.
__device__ Key key_of(float score, unsigned position) {
  return static_cast<Key>(__float_as_uint(score)) << 32 | ~position;
}

__device__ HeadroomTable in_own_slot(HeadroomTable table, long long slot_bytes) {
  table.values = static_cast<const char*>(table.values) + blockIdx.y * slot_bytes;
  return table;
}

__device__ HeadroomCandidateSearch in_own_slot(HeadroomCandidateSearch search) {
  search.boxes = in_own_slot(search.boxes, search.slot_bytes);
  search.scores = in_own_slot(search.scores, search.slot_bytes);
  search.state += blockIdx.y;
  search.keys +=
      static_cast<Key>(blockIdx.y) * search.entries * (search.is_multi_label ? search.classes : 1);
  return search;
}

__device__ HeadroomProposal proposal_of(const HeadroomCandidateSearch& search, Key key) {
  const unsigned position = ~static_cast<unsigned>(key);
  const bool is_by_class = search.is_multi_label && search.scores.entry_step == 1;
  const int entry = is_by_class ? position % search.entries : position / search.classes;
  const int label = is_by_class ? position / search.entries : position % search.classes;
  float box[4];
  for (int field = 0; field < 4; ++field) box[field] = load(search.boxes, entry, field);
  for (int axis = 0; axis < 2 && search.priors.values != nullptr; ++axis) {
    const float side = load(search.priors, entry, 2 + axis);
    box[axis] = load(search.priors, entry, axis) + box[axis] * 0.1F * side;
    box[2 + axis] = side * expf(box[2 + axis] * 0.2F);
  }
  return {(box[0] - box[2] / 2) * search.x_scale,
          (box[1] - box[3] / 2) * search.y_scale,
          box[2] * search.x_scale,
          box[3] * search.y_scale,
          __uint_as_float(static_cast<unsigned>(key >> 32)),
          label,
          entry};
}

__device__ void add_candidate(const HeadroomCandidateSearch& search, float score,
                              unsigned position) {
  if (!(score > search.threshold)) return;
  const Key key = key_of(score, position);
  const HeadroomProposal box = proposal_of(search, key);
  if (is_finite(box.x + box.width) && is_finite(box.y + box.height))
    search.keys[atomicAdd(&search.state->candidate_count, 1U)] = key;
}

__device__ void find_in_slot(const HeadroomCandidateSearch& work) {
  const HeadroomTable& table = work.scores;
  with_type(table.values, table.type, [&](auto* scores) {
    FOR_GRID(position, work.is_multi_label ? work.entries * work.classes : 0) {
      const unsigned index = table.entry_step == 1 ? position
                                                   : position / work.classes * table.entry_step +
                                                         position % work.classes;
      add_candidate(work, static_cast<float>(scores[index]), position);
    }
    FOR_GRID(entry, work.is_multi_label ? 0 : work.entries) {
      float best = work.threshold;
      int best_label = 0;
#pragma unroll 16
      for (int label = 0; label < work.classes; ++label) {
        const auto score =
            static_cast<float>(scores[entry * table.entry_step + label * table.field_step]);
        best_label = score > best ? label : best_label;
        best = score > best ? score : best;
      }
      add_candidate(work, best, entry * work.classes + best_label);
    }
  });
  FOR_GRID(entry, work.priors.values == nullptr ? work.entries : 0) {
    bool is_large = false;
    for (int field = 0; field < 4; ++field) is_large |= load(work.boxes, entry, field) > 4;
    if (is_large) work.state->has_pixel_boxes = 1;
  }
}

KERNEL(find_candidates, HeadroomCandidateSearch) { find_in_slot(in_own_slot(work)); }

// This bitonic sort always moves the greater key forward, so the count need not be a power of two.
__device__ void sort_best_first(Key* keys, unsigned count) {
  for (unsigned size = 2; size / 2 < count; size *= 2) {
    for (unsigned gap = size / 2; gap > 0; gap /= 2) {
      for (unsigned pair = threadIdx.x;; pair += blockDim.x) {
        const unsigned first = 2 * pair - (pair & (gap - 1));
        if (first >= count) break;
        const unsigned second = first ^ (gap == size / 2 ? size - 1 : gap);
        if (second >= count || keys[first] > keys[second]) continue;
        const Key lesser = keys[first];
        keys[first] = keys[second];
        keys[second] = lesser;
      }
      __syncthreads();
    }
  }
}

__device__ bool overlaps(const HeadroomSuppression& work, const HeadroomProposal& a,
                         const HeadroomProposal& b) {
  if (a.label != b.label) return false;
  const float margin = work.margin;
  const float width = fminf(a.x + a.width, b.x + b.width) - fmaxf(a.x, b.x) + margin;
  const float height = fminf(a.y + a.height, b.y + b.height) - fmaxf(a.y, b.y) + margin;
  const float both =
      (a.width + margin) * (a.height + margin) + (b.width + margin) * (b.height + margin);
  return width > 0 && height > 0 && width * height / (both - width * height) > work.max_iou;
}

constexpr unsigned tile_words = 8;
constexpr unsigned tile_size = 32 * tile_words;
constexpr unsigned most_shared_keys = 2048;

// Greedy NMS is serial, so the block compares a tile of candidates in parallel, and leaves one
// thread only the walk over the bits that result.
__device__ void suppress_in_slot(const HeadroomSuppression& work) {
  __shared__ Key shared_keys[most_shared_keys];
  __shared__ HeadroomProposal tile[tile_size];
  __shared__ unsigned alive[tile_words];
  __shared__ unsigned beaten[tile_size][tile_words + 1];
  __shared__ unsigned winners[tile_size];
  __shared__ unsigned winner_count;

  unsigned count = work.search.state->candidate_count;
  Key* keys = count <= most_shared_keys ? shared_keys : work.search.keys;
  FOR_BLOCK(at, keys == shared_keys ? count : 0) keys[at] = work.search.keys[at];
  __syncthreads();
  sort_best_first(keys, count);
  count = min(count, work.most_candidates);

  unsigned kept = 0;
  for (unsigned start = 0; start < count && kept < work.room; start += tile_size) {
    const unsigned size = min(tile_size, count - start);
    FOR_BLOCK(at, size) tile[at] = proposal_of(work.search, keys[start + at]);
    FOR_BLOCK(word, tile_words) {
      const unsigned filled = size - min(size, 32 * word);
      alive[word] = filled >= 32 ? ~0U : (1U << filled) - 1;
    }
    __syncthreads();

    constexpr unsigned shares = HEADROOM_MAX_THREADS / tile_size;
    FOR_BLOCK(item, shares * tile_size) {
      const unsigned at = item % tile_size;
      if (at >= size) continue;
      const HeadroomProposal own = tile[at];
      bool is_beaten = false;
      for (unsigned better = item / tile_size; better < kept; better += shares)
        is_beaten |= overlaps(work, work.scratch[better], own);
      if (is_beaten) atomicAnd(&alive[at / 32], ~(1U << at % 32));
    }
    __syncthreads();

    FOR_BLOCK(item, tile_words * tile_size) {
      const unsigned at = item % tile_size;
      const unsigned word = item / tile_size;
      if ((alive[at / 32] >> at % 32 & 1) == 0) continue;
      const HeadroomProposal own = tile[at];
      unsigned bits = 0;
      for (unsigned rest = word >= at / 32 ? alive[word] : 0; rest != 0; rest &= rest - 1) {
        const unsigned bit = __ffs(rest) - 1;
        if (overlaps(work, own, tile[32 * word + bit])) bits |= 1U << bit;
      }
      beaten[at][word] = bits;
    }
    __syncthreads();

    if (threadIdx.x == 0) {
      unsigned left[tile_words];
      unsigned won = 0;
#pragma unroll
      for (unsigned word = 0; word < tile_words; ++word) left[word] = alive[word];
#pragma unroll
      for (unsigned word = 0; word < tile_words; ++word) {
        while (left[word] != 0 && kept + won < work.room) {
          const unsigned at = 32 * word + __ffs(left[word]) - 1;
          winners[won++] = at;
          left[word] &= left[word] - 1;
#pragma unroll
          for (unsigned later = word; later < tile_words; ++later)
            left[later] &= ~beaten[at][later];
        }
      }
      winner_count = won;
    }
    __syncthreads();
    FOR_BLOCK(at, winner_count) work.scratch[kept + at] = tile[winners[at]];
    kept += winner_count;
    __syncthreads();
  }

  // Neighbouring threads write neighbouring words, since these cross the bus.
  FOR_BLOCK(word, kept * sizeof(HeadroomProposal) / sizeof(int)) {
    reinterpret_cast<int*>(work.found)[word] = reinterpret_cast<const int*>(work.scratch)[word];
  }
  FOR_BLOCK(at, kept * work.extra_count) {
    work.found_extras[at] =
        load(work.extras, work.scratch[at / work.extra_count].entry, at % work.extra_count);
  }
  if (threadIdx.x == 0) *work.found_state = {kept, work.search.state->has_pixel_boxes};
}

KERNEL(suppress_overlaps, HeadroomSuppression) {
  HeadroomSuppression own = work;
  own.search = in_own_slot(work.search);
  own.extras = in_own_slot(work.extras, work.search.slot_bytes);
  own.scratch += blockIdx.y * work.room;
  own.found_state += blockIdx.y;
  own.found += blockIdx.y * work.room;
  own.found_extras += blockIdx.y * work.room * work.extra_count;
  suppress_in_slot(own);
}
