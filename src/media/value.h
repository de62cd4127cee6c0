// Samples, pipelines and the nodes of a flow all pass named values to each other.
#pragma once

#include <map>
#include <variant>

#include "base/error.h"
#include "media/audio/audio.h"
#include "media/image/lazy_image.h"
#include "media/image/plane.h"
#include "media/objects/object.h"

namespace headroom {

// Threads and models share a picture, and its copy on a GPU, so neither is ever changed.
struct SharedImage {
  LazyImage pixels;
  // These are the same pixels on the GPU numbered `gpu`, if somebody has uploaded them.
  std::shared_ptr<std::byte* const> on_gpu = {};
  int gpu = 0;
  // If this is not 0, the copy on the GPU is a part of a picture that is so wide.
  int gpu_width = 0;

  Size size() const { return pixels.size(); }
};

inline SharedImage share(Image image) { return {LazyImage(std::move(image))}; }

// Returns a part of the picture, which must lie inside it. It shares the copy on the GPU.
SharedImage cut_out(const SharedImage& image, Window window);

// Objects come best first, in the picture's pixels. A class is an object with a label and a score.
using Objects = std::vector<Object>;

using Value = std::variant<Tensor, SharedImage, std::string, Objects, Plane, Audio>;
// The kinds are in the order of Value's alternatives.
enum class ValueKind { tensor, image, text, objects, plane, audio };

// Declares a value that a dataset or a model gives, or that a model or a sink takes.
struct ValueSpec {
  std::string name;
  ValueKind kind = ValueKind::image;
  bool is_optional = false;
};

class Values : public std::map<std::string, Value, std::less<>> {
 public:
  Values() = default;
  Values(std::string name, Value value) { emplace(std::move(name), std::move(value)); }

  // These return null unless there is a value of this name and type.
  template <typename T>
  const T* get_if(std::string_view name) const {
    const auto found = find(name);
    return found != end() ? std::get_if<T>(&found->second) : nullptr;
  }
  template <typename T>
  T* get_if(std::string_view name) {
    const auto found = find(name);
    return found != end() ? std::get_if<T>(&found->second) : nullptr;
  }

  // Signatures are checked beforehand, so a value that is missing here is a bug.
  template <typename T>
  const T& get(std::string_view name) const {
    const T* value = get_if<T>(name);
    ensure(value != nullptr, "a value that the signature names");
    return *value;
  }
};

// Datasets, tasks and nodes agree on these names.
inline constexpr const char* image_value = "image";
inline constexpr const char* text_value = "text";
inline constexpr const char* audio_value = "audio";
inline constexpr const char* objects_value = "objects";
inline constexpr const char* depth_value = "depth";
inline constexpr const char* features_value = "features";
// A model that works on crops takes the boxes that another model found under this name.
inline constexpr const char* boxes_value = "boxes";

}  // namespace headroom
