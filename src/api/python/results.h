// Converts a task's values to and from the plain tuples that headroom/_model.py reads.
#pragma once

#include "api/python/arrays.h"

namespace headroom::api::python {

// The value is a tuple of its ValueKind's number and its content.
Value value_in(PyObject* tagged, void* stream);

// The arrays in these share the memory of what they are made from, which `owner` keeps alive.
Reference value_object(const Value& value, const std::shared_ptr<void>& owner,
                       const ArrayMaker& make_array);
// Returns a list of each output's name and value.
Reference outputs_object(const std::shared_ptr<Result>& result, const ArrayMaker& make_array);

}  // namespace headroom::api::python
