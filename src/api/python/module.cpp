// This is headroom._native, which the package in python/package/ wraps. Its _native.pyi describes
// each function.
#include <cstring>

#include "api/python/results.h"
#include "base/data_type.h"
#include "base/error.h"
#include "base/installation.h"

namespace headroom::api::python {
namespace {

template <typename Content>
Reference capsule_of(std::shared_ptr<Content> content) {
  auto held = std::make_unique<std::shared_ptr<Content>>(std::move(content));
  Reference capsule = own(PyCapsule_New(held.get(), typeid(Content).name(), [](PyObject* dying) {
    delete static_cast<std::shared_ptr<Content>*>(
        PyCapsule_GetPointer(dying, typeid(Content).name()));
  }));
  std::ignore = held.release();
  return capsule;
}

template <typename Content>
const std::shared_ptr<Content>& content_of(PyObject* capsule) {
  const void* held = PyCapsule_GetPointer(capsule, typeid(Content).name());
  if (held == nullptr) throw PythonError();
  return *static_cast<const std::shared_ptr<Content>*>(held);
}

std::string bytes_of(PyObject* object) {
  const char* bytes = PyBytes_AsString(object);
  if (bytes == nullptr) throw PythonError();
  return bytes;
}

// A signal's handler leaves its exception with Python, and `guarded` then raises that.
bool has_signal_raised() {
  return with_gil([] { return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0; });
}

Reference open_model(PyObject* arguments) {
  std::array<const char*, 5> texts{};
  PyObject* settings = nullptr;
  PyObject* optimizers = nullptr;
  int is_quiet = 0;
  auto& [model, preset, runtime, device, precision] = texts;
  parse(arguments, "ysssOOsp", &model, &preset, &runtime, &device, &settings, &optimizers,
        &precision, &is_quiet);
  ModelOptions options{model,
                       preset,
                       runtime,
                       device,
                       items_of(settings, bytes_of),
                       items_of(optimizers, text_of),
                       precision};
  options.is_cancelled = has_signal_raised;
  if (is_quiet == 0) {
    options.on_message = [](const std::string& line) {
      with_gil([&] { PySys_FormatStderr("%s\n", line.c_str()); });
    };
  }
  return capsule_of(without_gil([&] { return std::make_shared<Model>(options); }));
}

Reference describe_model(PyObject* arguments) {
  PyObject* capsule = nullptr;
  parse(arguments, "O", &capsule);
  const Model& model = *content_of<Model>(capsule);
  const Reference values = list_object(model.task_inputs(), [](const ValueInfo& input) {
    return build("(si)", input.name.c_str(), static_cast<int>(input.kind));
  });
  const Reference tensors = list_object(model.graph_inputs(), [](const TensorInfo& input) {
    const auto number = [](int64_t size) { return build("l", size); };
    const std::string type(name_of(static_cast<DataType>(input.type)));
    return build("(OsO)", text_object(input.name).get(), type.c_str(),
                 (input.shape ? list_object(*input.shape, number) : build("")).get());
  });
  return build("(sOOs)", model.device().c_str(), values.get(), tensors.get(),
               model.depth_kind().c_str());
}

void* stream_in(PyObject* number) {
  void* stream = PyLong_AsVoidPtr(number);
  if (PyErr_Occurred() != nullptr) throw PythonError();
  return stream;
}

Reference forward(PyObject* arguments) {
  PyObject* capsule = nullptr;
  PyObject* arrays = nullptr;
  PyObject* names = nullptr;
  PyObject* stream = nullptr;
  ArrayMaker make_array;
  parse(arguments, "OOOOOp", &capsule, &arrays, &names, &stream, &make_array.wrap,
        &make_array.takes_dlpack);
  std::vector<Tensor> inputs =
      items_of(arrays, [on = stream_in(stream)](PyObject* array) { return tensor_in(array, on); });
  const std::vector<std::string> last_names = items_of(names, text_of);
  ensure(last_names.size() <= inputs.size(), "a tensor for each name");
  for (size_t i = 0; i < last_names.size(); ++i)
    inputs[inputs.size() - last_names.size() + i].name = last_names[i];
  Model& model = *content_of<Model>(capsule);
  std::vector<Tensor> outputs =
      without_gil([&] { return model.forward(inputs, make_array.takes_dlpack == 0); });
  if (PyErr_Occurred() != nullptr) throw PythonError();
  if (outputs.size() == 1) return make_array(std::move(outputs[0]));
  return list_object(outputs, [&](const Tensor& output) {
    return build("(OO)", text_object(output.name).get(), make_array(output).get());
  });
}

Reference infer(PyObject* arguments) {
  PyObject* capsule = nullptr;
  PyObject* given = nullptr;
  PyObject* stream = nullptr;
  PyObject* listener = nullptr;
  parse(arguments, "OO!OO", &capsule, &PyDict_Type, &given, &stream, &listener);
  Values inputs;
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(given, &at, &name, &value) != 0;)
    inputs.emplace(text_of(name), value_in(value, stream_in(stream)));
  std::function<void(const Result&)> on_part;
  if (listener != Py_None) {
    on_part = [listener](const Result& part) {
      with_gil([&] {
        own(PyObject_CallFunctionObjArgs(listener, capsule_of(std::make_shared<Result>(part)).get(),
                                         nullptr));
      });
    };
  }
  Model& model = *content_of<Model>(capsule);
  return capsule_of(
      without_gil([&] { return std::make_shared<Result>(model.infer_values(inputs, on_part)); }));
}

Reference unpack(PyObject* arguments) {
  PyObject* capsule = nullptr;
  ArrayMaker make_array;
  parse(arguments, "OOp", &capsule, &make_array.wrap, &make_array.takes_dlpack);
  return outputs_object(content_of<Result>(capsule), make_array);
}

template <auto Load>
Reference load_file(PyObject* arguments) {
  const char* path = nullptr;
  ArrayMaker make_array;
  parse(arguments, "yO", &path, &make_array.wrap);
  const auto value = without_gil([&] { return std::make_shared<Value>(Load(path)); });
  return value_object(*value, value, make_array);
}

template <typename Number>
std::optional<Number> optional_in(PyObject* object, const char* format) {
  if (object == Py_None) return {};
  Number number{};
  if (PyArg_Parse(object, format, &number) == 0) throw PythonError();
  return number;
}

Reference time_callable(PyObject* arguments) {
  std::array<PyObject*, 4> objects{};
  auto& [work, iterations, duration, warm_up] = objects;
  const char* name = nullptr;
  const char* device = nullptr;
  PyObject* lazy_types = nullptr;
  parse(arguments, "OsOOOsO", &work, &name, &iterations, &duration, &warm_up, &device, &lazy_types);
  const BenchmarkOptions options{name, optional_in<int64_t>(iterations, "l"),
                                 optional_in<double>(duration, "d"),
                                 optional_in<double>(warm_up, "d"), device};
  bool is_first = true;
  const std::function<void()> call = [&] {
    with_gil([&] {
      const Reference result = own(PyObject_CallNoArgs(objects[0]));
      // A built-in function never looks for signals itself.
      if (PyErr_CheckSignals() != 0) throw PythonError();
      if (std::exchange(is_first, false) && PyObject_IsInstance(result.get(), lazy_types) == 1)
        throw InputError(
            "the function returns a generator or a coroutine, so it has not done its work yet; "
            "time "
            "one that runs it to its end, as with list() or asyncio.run()");
    });
  };
  return capsule_of(
      without_gil([&] { return std::make_shared<Record>(benchmark(call, options)); }));
}

template <auto Read>
Reference read_record(PyObject* arguments) {
  const char* source = nullptr;
  parse(arguments, "y", &source);
  return capsule_of(without_gil([&] { return std::make_shared<Record>(Read(source)); }));
}

template <auto Render>
Reference render_record(PyObject* arguments) {
  PyObject* capsule = nullptr;
  parse(arguments, "O", &capsule);
  const Record& record = *content_of<Record>(capsule);
  return text_object(without_gil([&] { return (record.*Render)(); }));
}

Reference save_record(PyObject* arguments) {
  PyObject* capsule = nullptr;
  const char* folder = nullptr;
  parse(arguments, "Oy", &capsule, &folder);
  const Record& record = *content_of<Record>(capsule);
  without_gil([&] { record.save(folder); });
  return build("");
}

Reference describe_installation(PyObject* /*arguments*/) {
  return build("(sy)", HEADROOM_VERSION, own_executable().c_str());
}

void raise_error(int code, const char* message) {
  if (PyErr_Occurred() != nullptr) return;
  const Reference errors(PyImport_ImportModule("headroom._errors"));
  const Reference text(
      PyUnicode_DecodeUTF8(message, static_cast<Py_ssize_t>(std::strlen(message)), "replace"));
  if (!errors || !text) return;
  const Reference error(PyObject_CallMethod(errors.get(), "error_for", "iO", code, text.get()));
  if (error) PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.get())), error.get());
}

template <Reference (*Function)(PyObject*)>
PyObject* guarded(PyObject* /*module*/, PyObject* arguments) {
  try {
    Reference result = or_park([&] { return Function(arguments); });
    if (PyErr_Occurred() == nullptr) return result.release();
  } catch (const api::Error& error) {
    raise_error(error.code(), error.what());
  } catch (const std::exception& exception) {
    const headroom::Error error = as_error(exception);
    raise_error(static_cast<int>(error.code()), error.what());
  }
  return nullptr;
}

template <Reference (*Function)(PyObject*)>
constexpr PyMethodDef method(const char* name) {
  return {name, guarded<Function>, METH_VARARGS, nullptr};
}

}  // namespace
}  // namespace headroom::api::python

// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier)
PyMODINIT_FUNC PyInit__native() {
  using namespace headroom::api;
  using namespace headroom::api::python;
  static std::array methods = {method<open_model>("open_model"),
                               method<describe_model>("describe_model"),
                               method<forward>("forward"),
                               method<infer>("infer"),
                               method<unpack>("unpack"),
                               method<load_file<load_image>>("load_image"),
                               method<load_file<load_audio>>("load_audio"),
                               method<time_callable>("benchmark"),
                               method<read_record<Record::load>>("load_record"),
                               method<read_record<Record::parse>>("parse_record"),
                               method<render_record<&Record::json>>("record_json"),
                               method<render_record<&Record::html>>("record_html"),
                               method<render_record<&Record::summary>>("record_summary"),
                               method<save_record>("save_record"),
                               method<describe_installation>("describe_installation"),
                               PyMethodDef{}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "headroom._native", nullptr, -1,
                                   methods.data()};
  return PyModule_Create(&definition);
}
