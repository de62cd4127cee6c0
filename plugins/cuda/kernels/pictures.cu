// These kernels make a model's input from a picture's bytes.

constexpr int weight_one = 1 << HEADROOM_WEIGHT_BITS;

// `levels` is null for padding.
__device__ void store_pixel(const HeadroomInput& input, unsigned slot, unsigned pixel,
                            const float* levels) {
  const unsigned plane = input.width * input.height;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const int source = input.source[c];
    float value = input.padding[c];
    if (levels != nullptr) {
      const float level = source == 0 ? levels[0] : source == 1 ? levels[1] : levels[2];
      value = level * input.scale[c] + input.offset[c];
    }
    store(input.values, input.type,
          3 * plane * slot + (input.channels_first ? c * plane + pixel : 3 * pixel + c), value);
  }
}

__device__ int whole_level(int sum) {
  return min(max((sum + weight_one / 2) >> HEADROOM_WEIGHT_BITS, 0), 255);
}

// Both Pillow's and OpenCV's integer arithmetic are kept to the bit.
__device__ void mix_pixels(const HeadroomResampledPicture& work, int rounding, int x, int y,
                           float (&levels)[3]) {
  const int* columns = work.columns.taps + 2 * x * work.columns.taps_each;
  const int* rows = work.rows.taps + 2 * y * work.rows.taps_each;
  const bool is_opencv = rounding == HEADROOM_ROUND_AS_OPENCV;
  // OpenCV's linear filter keeps only two bits of each row's share below a level.
  const bool is_coarse = is_opencv && work.rows.taps_each == 2;
  int whole[3] = {};
  for (int j = 0; j < work.rows.taps_each; ++j) {
    const int row_weight = rows[2 * j + 1];
    if (row_weight == 0) continue;
    const unsigned char* row = work.pixels + 3 * rows[2 * j] * work.width;
    int across[3] = {};
    for (int i = 0; i < work.columns.taps_each; ++i) {
      for (int c = 0; c < 3; ++c) across[c] += row[3 * columns[2 * i] + c] * columns[2 * i + 1];
    }
    for (int c = 0; c < 3; ++c) {
      whole[c] += is_coarse   ? ((across[c] >> 4) * row_weight) >> 16 << (HEADROOM_WEIGHT_BITS - 2)
                  : is_opencv ? across[c] * row_weight
                              : whole_level(across[c]) * row_weight;
      levels[c] += across[c] * (1.0F / weight_one) * (row_weight * (1.0F / weight_one));
    }
  }
  for (int c = 0; c < 3; ++c) {
    if (is_opencv || rounding == HEADROOM_ROUND_EACH_PASS) levels[c] = whole_level(whole[c]);
    if (rounding == HEADROOM_ROUND_AT_THE_END)
      levels[c] = fminf(fmaxf(floorf(levels[c] + 0.5F), 0), 255);
  }
}

KERNEL(resample, HeadroomResampling) {
  const HeadroomResampledPicture& picture = work.pictures[blockIdx.y];
  FOR_GRID(pixel, work.input.width * work.input.height) {
    const int x = pixel % work.input.width - picture.columns.first;
    const int y = pixel / work.input.width - picture.rows.first;
    if (x >= 0 && x < picture.columns.count && y >= 0 && y < picture.rows.count) {
      float levels[3] = {};
      mix_pixels(picture, work.rounding, x, y, levels);
      store_pixel(work.input, blockIdx.y, pixel, levels);
    } else {
      store_pixel(work.input, blockIdx.y, pixel, nullptr);
    }
  }
}

// OpenCV adds up a position in 1/1024 of a pixel, and then rounds it to 1/32.
__device__ long long fine_position(double position) {
  return llrint(fmin(fmax(position, -1e12), 1e12) * 1024);
}

KERNEL(crop, HeadroomCropping) {
  const HeadroomCrop& crop = work.crops[blockIdx.y];
  const int width = work.input.width;
  FOR_GRID(pixel, width * work.input.height) {
    const int x = crop.is_mirrored ? width - 1 - pixel % width : pixel % width;
    const int y = pixel / width;
    const long long across = (fine_position(crop.left) + fine_position(crop.x_step * x) + 16) >> 5;
    const long long down = (fine_position(crop.top + __dmul_rn(crop.y_step, y)) + 16) >> 5;
    int sums[3] = {};
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const long long column = (across >> 5) + corner % 2;
      const long long row = (down >> 5) + corner / 2;
      const int weight = static_cast<int>((corner % 2 == 1 ? across & 31 : 32 - (across & 31)) *
                                          (corner / 2 == 1 ? down & 31 : 32 - (down & 31)));
      const bool is_inside = column >= 0 && column < crop.width && row >= 0 && row < crop.height;
      for (int c = 0; c < 3; ++c) {
        sums[c] += weight * (is_inside ? crop.pixels[3 * (row * crop.width + column) + c]
                                       : crop.outside_level);
      }
    }
    float levels[3];
    for (int c = 0; c < 3; ++c) levels[c] = (sums[c] + 512) >> 10;
    store_pixel(work.input, blockIdx.y, pixel, levels);
  }
}

KERNEL(convert_yuv, HeadroomYuvConversion) {
  const int step = work.is_planar ? 1 : 2;
  FOR_GRID(pixel, work.width * work.height) {
    const int x = pixel % work.width;
    const int y = pixel / work.width;
    const unsigned char* pair = work.chroma + (y >> work.is_planar) * work.stride + (x & ~1) * step;
    const int u = pair[0] - 128;
    const int v = pair[step] - 128;
    const int grey =
        (work.luma[y * work.stride + x * step] - work.black) * work.luma_factor + 32768;
    const int sums[3] = {grey + work.red_v * v, grey - work.green_u * u - work.green_v * v,
                         grey + work.blue_u * u};
    for (int c = 0; c < 3; ++c) work.pixels[3 * pixel + c] = min(max(sums[c] >> 16, 0), 255);
  }
}
