#include "api/python/results.h"

#include "api/tensors.h"

namespace headroom::api::python {
namespace {

Object box_in(PyObject* tuple) {
  Object object;
  long long label = 0;
  parse(tuple, "Lddddd", &label, &object.score, &object.x, &object.y, &object.width,
        &object.height);
  object.label = label;
  return object;
}

Audio audio_in(PyObject* tuple) {
  PyObject* capsule = nullptr;
  Audio audio;
  parse(tuple, "Oi", &capsule, &audio.sample_rate);
  const headroom::Tensor samples = view_of(tensor_in(capsule, nullptr));
  ensure(samples.type == DataType::float32 && samples.is_contiguous(), "a row of floats");
  const auto* first = reinterpret_cast<const float*>(samples.data);
  audio.samples.assign(first, first + samples.size());
  return audio;
}

struct ToPython {
  const std::shared_ptr<void>& owner;
  const ArrayMaker& make_array;

  template <typename Element>
  Reference array(const std::vector<Element>& elements, std::vector<int64_t> shape) const {
    const auto type = std::is_same_v<Element, float> ? ElementType::float32 : ElementType::uint8;
    return make_array({"",
                       type,
                       std::move(shape),
                       const_cast<Element*>(elements.data()),
                       {},
                       {},
                       nullptr,
                       owner});
  }

  Reference operator()(const Tensor& tensor) const { return make_array(tensor); }
  Reference operator()(const std::string& text) const { return text_object(text); }
  Reference operator()(const Image& image) const {
    if (image.channels == 1) return array(image.pixels, {image.height, image.width});
    return array(image.pixels, {image.height, image.width, image.channels});
  }
  Reference operator()(const Audio& audio) const {
    return build("(Oi)", array(audio.samples, {std::ssize(audio.samples)}).get(),
                 audio.sample_rate);
  }
  Reference operator()(const std::vector<Object>& objects) const {
    return list_object(objects, [&](const Object& one) {
      const Reference keypoints = list_object(one.keypoints, [](const Keypoint& point) {
        return build("(ddd)", point.x, point.y, point.score);
      });
      const Reference mask = one.mask.pixels.empty() ? build("") : (*this)(one.mask);
      const Reference span = one.span ? build("(llO)", one.span->start, one.span->end,
                                              text_object(one.span->text).get())
                                      : build("");
      return build("(lOd(dddd)OOO)", one.label, text_object(one.name).get(), one.score, one.x,
                   one.y, one.width, one.height, keypoints.get(), mask.get(), span.get());
    });
  }
};

}  // namespace

Value value_in(PyObject* tagged, void* stream) {
  int kind = 0;
  PyObject* content = nullptr;
  parse(tagged, "iO", &kind, &content);
  switch (static_cast<ValueKind>(kind)) {
    case ValueKind::text: return text_of(content);
    case ValueKind::objects: return items_of(content, box_in);
    case ValueKind::audio: return audio_in(content);
    default: return tensor_in(content, stream);
  }
}

Reference value_object(const Value& value, const std::shared_ptr<void>& owner,
                       const ArrayMaker& make_array) {
  return std::visit(ToPython{owner, make_array}, value);
}

Reference outputs_object(const std::shared_ptr<Result>& result, const ArrayMaker& make_array) {
  const std::shared_ptr<void> owner = result;
  const ToPython convert{owner, make_array};
  Reference outputs = own(PyList_New(0));
  const auto add = [&](const char* name, auto kind, const Reference& content) {
    if (PyList_Append(outputs.get(),
                      build("(siO)", name, static_cast<int>(kind), content.get()).get()) != 0)
      throw PythonError();
  };
  if (!result->objects.empty()) add(objects_value, ValueKind::objects, convert(result->objects));
  if (!result->text.empty()) add(text_value, ValueKind::text, convert(result->text));
  if (!result->image.pixels.empty()) add(image_value, ValueKind::image, convert(result->image));
  if (result->audio.sample_rate != 0) add(audio_value, ValueKind::audio, convert(result->audio));
  if (!result->depth.empty())
    add(depth_value, ValueKind::tensor,
        convert.array(result->depth, {result->depth_height, result->depth_width}));
  if (!result->features.empty())
    add(features_value, ValueKind::tensor, convert.array(result->features, result->features_shape));
  for (const auto& [name, value] : result->others)
    add(name.c_str(), value.index(), std::visit(convert, value));
  return outputs;
}

}  // namespace headroom::api::python
