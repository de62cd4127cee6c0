#include "runtime/mask_ops.h"

#include <cstring>

#include "base/ranges.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

float threshold_of(const MaskPlanes& planes) { return planes.takes_sigmoid ? 0.5F : 0; }

int64_t cell_count(Size size) { return int64_t{size.width} * size.height; }

// A plane's cells are 1 apart, unless the planes come last.
int64_t cell_step(const MaskPlanes& planes) {
  return planes.channels_last ? planes.values.shape.back() : 1;
}

Window intersection(Window a, Window b) {
  const int left = std::max(a.left, b.left);
  const int top = std::max(a.top, b.top);
  return {left,
          top,
          {std::max(0, std::min(a.left + a.size.width, b.left + b.size.width) - left),
           std::max(0, std::min(a.top + a.size.height, b.top + b.size.height) - top)}};
}

// Writes the part `read` of `mixed`.
void mix_cells(const MaskPlanes& planes, const MaskRequest& request, Window read, Plane& mixed) {
  const auto* values = reinterpret_cast<const float*>(planes.values.data);
  const size_t plane = mixed.values.size();
  values += request.first_plane * (planes.channels_last ? 1 : plane);
  for (int y = read.top; y < read.top + read.size.height && request.kept; ++y)
    std::fill_n(mixed.row(y) + read.left, read.size.width, 0.F);
  const Window window = intersection(read, request.kept.value_or(read));
  for (int y = window.top; y < window.top + window.size.height && !window.is_empty(); ++y) {
    const std::span<float> cells(mixed.row(y) + window.left, window.size.width);
    const float* first = values + (int64_t{y} * mixed.size.width + window.left) * cell_step(planes);
    if (planes.channels_last) {
      mix_channels(first, cell_step(planes), request.weights, cells);
    } else {
      mix_planes(first, plane, request.weights, cells);
    }
    if (!planes.takes_sigmoid) continue;
    for (float& cell : cells) cell = 1 / (1 + std::exp(-cell));
  }
}

bool is_stable(const PlaneRows& rows, int height, Stability stability) {
  if (stability.margin == 0) return true;
  int64_t sure = 0;
  int64_t possible = 0;
  for (int y = 0; y < height; ++y) {
    const std::span<const float> row = rows(y);
    sure += count_above(row, stability.margin);
    possible += count_above(row, -stability.margin);
  }
  return stability.holds(sure, possible);
}

std::vector<Mask> draw_on_cpu(const MaskPlanes& planes, std::span<const MaskRequest> requests,
                              Stability stability) {
  const MaskGeometry& geometry = planes.geometry;
  const MaskScaler scaler(geometry);
  Plane mixed(requests[0].weights.empty() ? Size() : geometry.cells);
  return collect(requests, [&](const MaskRequest& request) {
    PlaneView cells = mixed.view();
    Window pixels = request.pixels.value_or(geometry.seen);
    if (request.weights.empty()) {
      const auto* first = reinterpret_cast<const float*>(planes.values.data);
      cells = {first + request.first_plane * cell_count(geometry.cells), geometry.cells};
      pixels = intersection(pixels, scaler.pixels_above(cells, -stability.margin));
    } else {
      mix_cells(planes, request, scaler.cells_of(pixels), mixed);
    }
    if (pixels.is_empty()) pixels = {};
    const PlaneRows rows = scaler.enlarge(cells, pixels);
    if (!is_stable(rows, pixels.size.height, stability)) return Mask();
    return mask_above(rows, threshold_of(planes), pixels, geometry.picture);
  });
}

HeadroomWindow window_of(Window window) {
  if (window.is_empty()) return {};
  return {window.left, window.top, window.size.width, window.size.height};
}

// Holds the masks that the kernels make in one go, and the sizes of their scratch buffers.
struct MaskLaunch {
  std::vector<HeadroomMask> masks;
  std::vector<float> weights;
  int64_t cells = 0;
  int64_t words = 0;
  int64_t most_cells = 0;
  int64_t most_words = 0;
};

MaskLaunch plan_launch(const MaskScaler& scaler, std::span<const MaskRequest> requests) {
  constexpr int64_t most_scratch_values = 4 << 20;
  constexpr size_t most_masks = 1024;
  MaskLaunch launch;
  for (const MaskRequest& request : requests.first(std::min(requests.size(), most_masks))) {
    if (launch.cells + launch.words > most_scratch_values) break;
    const Window pixels = request.pixels.value_or(scaler.geometry().seen);
    const Window read = scaler.cells_of(pixels);
    const HeadroomMask& mask = launch.masks.emplace_back(
        HeadroomMask{window_of(pixels), window_of(read), window_of(request.kept.value_or(read)),
                     static_cast<int>(request.first_plane), static_cast<unsigned>(launch.cells),
                     static_cast<unsigned>(launch.words)});
    const int64_t words = int64_t{mask.pixels.width} * (mask.pixels.height / 32 + 1);
    launch.cells += cell_count(read.size);
    launch.words += words;
    launch.most_cells = std::max(launch.most_cells, cell_count(read.size));
    launch.most_words = std::max(launch.most_words, words);
    append(launch.weights, request.weights);
    if (request.weights.empty()) launch.weights.push_back(1);
  }
  return launch;
}

}  // namespace

std::vector<Mask> MaskOps::draw(const MaskPlanes& planes, std::span<const MaskRequest> requests,
                                Stability stability) {
  if (requests.empty()) return {};
  if (!planes.values.device.is_cuda()) return draw_on_cpu(planes, requests, stability);
  std::vector<Mask> masks;
  while (masks.size() < requests.size())
    draw_some_on_gpu(planes, requests.subspan(masks.size()), stability, masks);
  return masks;
}

PixelLabels MaskOps::label_pixels(const MaskPlanes& planes) {
  const MaskGeometry& geometry = planes.geometry;
  const int64_t cells = cell_count(geometry.cells);
  const auto count = static_cast<int>(planes.values.size() / cells);
  const int64_t plane_step = planes.channels_last ? 1 : cells;
  if (!planes.values.device.is_cuda()) {
    const auto* values = reinterpret_cast<const float*>(planes.values.data);
    return headroom::label_pixels({values, count, cell_step(planes), plane_step},
                                  MaskScaler(geometry));
  }
  const auto* columns = reinterpret_cast<const HeadroomCellTaps*>(*gpu_scaler(geometry).taps);
  const HeadroomWinnerSearch search{table_of(planes.values, 0, cell_step(planes), plane_step),
                                    static_cast<int>(cells), count, gpu_.scratch<uint16_t>(cells)};
  const auto [width, height] = geometry.picture;
  const int64_t pixels = cell_count(geometry.picture);
  auto* labels = gpu_.mapped<uint16_t>(std::bit_ceil<uint64_t>(pixels));
  gpu_.launch(search, grid_for(cells));
  gpu_.launch(HeadroomPixelLabelling{search, geometry.cells.width, columns, columns + width, width,
                                     height, labels},
              grid_for(pixels));
  gpu_.wait();
  return {geometry.picture, {labels, labels + pixels}};
}

const MaskOps::GpuScaler& MaskOps::gpu_scaler(const MaskGeometry& geometry) {
  constexpr size_t most_scalers = 8;
  for (const GpuScaler& known : scalers_) {
    if (known.scaler.geometry() == geometry) return known;
  }
  if (scalers_.size() == most_scalers) scalers_.erase(scalers_.begin());
  MaskScaler scaler(geometry);
  std::vector<MaskScaler::CellTaps> taps = scaler.columns();
  append(taps, scaler.rows());
  static_assert(sizeof taps[0] == sizeof(HeadroomCellTaps));
  scalers_.push_back({std::move(scaler), gpu_.upload(taps.data(), taps.size() * sizeof taps[0])});
  return scalers_.back();
}

// Appends the first few requests' masks. If their runs did not fit, it appends none and makes room.
void MaskOps::draw_some_on_gpu(const MaskPlanes& planes, std::span<const MaskRequest> requests,
                               Stability stability, std::vector<Mask>& masks) {
  const MaskGeometry& geometry = planes.geometry;
  const auto& [scaler, taps] = gpu_scaler(geometry);
  const MaskLaunch launch = plan_launch(scaler, requests);
  const int64_t count = std::ssize(launch.masks);

  // The masks, their weights and a count that starts at 0 go to the GPU together.
  const size_t mask_bytes = count * sizeof(HeadroomMask);
  const size_t weight_bytes = launch.weights.size() * sizeof(float);
  std::vector<std::byte> packed(mask_bytes + weight_bytes + sizeof(unsigned));
  std::memcpy(packed.data(), launch.masks.data(), mask_bytes);
  std::memcpy(&packed[mask_bytes], launch.weights.data(), weight_bytes);
  const GpuQueue::Buffer sent = gpu_.upload(packed.data(), packed.size());
  auto* on_gpu = reinterpret_cast<HeadroomMask*>(*sent);

  // Sizes in few steps keep the buffers few, though every frame has other objects.
  auto* cells = gpu_.scratch<float>(std::bit_ceil<uint64_t>(launch.cells));
  auto* bits = gpu_.scratch<unsigned>(std::bit_ceil<uint64_t>(launch.words));
  auto* encoded = gpu_.mapped<HeadroomEncodedMask>(count);
  auto* runs = gpu_.mapped<unsigned>(room_);
  const int64_t plane_step = planes.channels_last ? 1 : cell_count(geometry.cells);
  gpu_.launch(HeadroomMaskMixing{on_gpu, table_of(planes.values, 0, cell_step(planes), plane_step),
                                 geometry.cells.width, reinterpret_cast<float*>(*sent + mask_bytes),
                                 static_cast<int>(std::ssize(launch.weights) / count),
                                 planes.takes_sigmoid ? 1 : 0, cells},
              grid_for(launch.most_cells, count));
  const auto* columns = reinterpret_cast<const HeadroomCellTaps*>(*taps);
  gpu_.launch(HeadroomMaskScaling{on_gpu, cells, columns, columns + scaler.columns().size(),
                                  geometry.seen.left, geometry.seen.top, threshold_of(planes),
                                  stability.margin, bits},
              grid_for(launch.most_words, count));
  gpu_.launch(
      HeadroomRunEncoding{on_gpu, bits, geometry.picture.width, geometry.picture.height, room_,
                          reinterpret_cast<unsigned*>(*sent + mask_bytes + weight_bytes),
                          gpu_.scratch<unsigned>(room_), encoded, runs},
      {1, static_cast<unsigned>(count), HEADROOM_MAX_THREADS});
  gpu_.wait();

  const std::span all(encoded, count);
  if (const auto needed = sum_of<uint64_t>(all, &HeadroomEncodedMask::run_count); needed > room_) {
    room_ = std::bit_ceil(needed + needed / 2);
    return;
  }
  for (const auto& [first, run_count, sure, possible] : all) {
    Mask& mask = masks.emplace_back();
    if (stability.margin == 0 || stability.holds(sure, possible))
      mask = {geometry.picture.width,
              geometry.picture.height,
              {runs + first, runs + first + run_count}};
  }
}

}  // namespace headroom
