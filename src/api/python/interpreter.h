// The module keeps to the stable ABI of Python 3.10, so that one build serves every later Python.
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000  // NOLINT(readability-identifier-naming)
#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace headroom::api::python {

// This says that Python holds the error, which the module's function passes on.
class PythonError : public std::exception {};

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

// Takes over the result of a call that gives a new reference, or null with an error.
inline Reference own(PyObject* result) {
  if (result == nullptr) throw PythonError();
  return Reference(result);
}

template <typename... Targets>
void parse(PyObject* tuple, const char* format, Targets... targets) {
  if (PyArg_ParseTuple(tuple, format, targets...) == 0) throw PythonError();
}

template <typename... Fields>
Reference build(const char* format, Fields... fields) {
  return own(Py_BuildValue(format, fields...));
}

// A model may cut a character in two, which is no reason to lose its text.
inline Reference text_object(const std::string& text) {
  return own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

inline std::string text_of(PyObject* object) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object, &size);
  if (text == nullptr) throw PythonError();
  return {text, static_cast<size_t>(size)};
}

template <typename Item, typename Convert>
Reference list_object(const std::vector<Item>& items, const Convert& convert) {
  Reference list = own(PyList_New(std::ssize(items)));
  for (Py_ssize_t i = 0; i < std::ssize(items); ++i)
    PyList_SetItem(list.get(), i, convert(items[i]).release());
  return list;
}

template <typename Convert>
auto items_of(PyObject* list, const Convert& convert) {
  const Py_ssize_t count = PyList_Size(list);
  if (count < 0) throw PythonError();
  std::vector<decltype(convert(list))> items;
  items.reserve(count);
  for (Py_ssize_t i = 0; i < count; ++i) items.push_back(convert(PyList_GetItem(list, i)));
  return items;
}

// Python ends a daemon thread that wants the GIL during shutdown by unwinding it, which would run
// our destructors without the GIL. Such a thread waits here for the process to end.
template <typename Work>
auto or_park(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

template <typename Work>
auto without_gil(const Work& work) {
  const auto restore = [](PyThreadState* state) { or_park([&] { PyEval_RestoreThread(state); }); };
  const std::unique_ptr<PyThreadState, decltype(restore)> released(PyEval_SaveThread(), restore);
  return work();
}

template <typename Work>
auto with_gil(const Work& work) {
  struct Held {
    PyGILState_STATE state = or_park(PyGILState_Ensure);
    ~Held() { PyGILState_Release(state); }
  } const held;
  return or_park(work);
}

}  // namespace headroom::api::python
