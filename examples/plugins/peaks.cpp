// The least that a task must do. Each channel of the model's output is a class, and its highest
// cell is where that is.
#include <headroom/task_plugin.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

struct Task {
  float radius;
  float cell_width;
  float cell_height;
  std::vector<HeadroomObject> objects;
};

int open_task(const char* parameters, const HeadroomTensor* outputs, size_t count, int32_t width,
              int32_t height, HeadroomTaskContract* contract, void** task, HeadroomError* error) {
  constexpr int32_t float32 = 1;
  if (count != 1 || outputs[0].rank != 4 || outputs[0].type != float32) {
    std::snprintf(error->message, sizeof error->message, "Peaks reads one output of NxCxHxW");
    return HEADROOM_BAD_INPUT;
  }
  // Headroom has checked it against peaks.yml. With more parameters, use a JSON library.
  const char* key = "\"radius\":";
  const float radius = std::strtof(std::strstr(parameters, key) + std::strlen(key), nullptr);
  const int64_t* shape = outputs[0].shape;
  *contract = {shape[1], 0, 0, 0};
  *task = new Task{radius,
                   static_cast<float>(width) / static_cast<float>(shape[3]),
                   static_cast<float>(height) / static_cast<float>(shape[2]),
                   {}};
  return HEADROOM_OK;
}

void close_task(void* task) { delete static_cast<Task*>(task); }

int decode(void* task, const HeadroomTensor* outputs, size_t /*count*/, int64_t slot,
           const HeadroomObject** objects, size_t* object_count, HeadroomError* /*error*/) {
  Task& own = *static_cast<Task*>(task);
  const HeadroomTensor& heat = outputs[0];
  own.objects.clear();
  for (int64_t label = 0; label < heat.shape[1]; ++label) {
    const float* cells =
        static_cast<const float*>(heat.data) + slot * heat.strides[0] + label * heat.strides[1];
    const float* peak = std::max_element(cells, cells + heat.strides[1]);
    const auto [row, column] = std::ldiv(peak - cells, heat.shape[3]);
    const float x = (static_cast<float>(column) + 0.5F) * own.cell_width;
    const float y = (static_cast<float>(row) + 0.5F) * own.cell_height;
    own.objects.push_back({label, *peak, x - own.radius, y - own.radius, x + own.radius,
                           y + own.radius, nullptr, nullptr});
  }
  *objects = own.objects.data();
  *object_count = own.objects.size();
  return HEADROOM_OK;
}

}  // namespace

HEADROOM_EXPORT const HeadroomTaskApi* headroom_task_plugin() {
  static const HeadroomTaskApi table = {HEADROOM_TASK_ABI, open_task, close_task, decode};
  return &table;
}
