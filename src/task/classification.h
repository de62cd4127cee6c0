#pragma once

#include "task/task.h"

namespace headroom {

ParameterSpecs classification_parameters();
std::unique_ptr<Task> make_classification(const Parameters& parameters, const Labels& labels);

}  // namespace headroom
