// The people that a top-down pose model takes from another model's results.
#pragma once

#include "flow/engine/plan.h"

namespace headroom::flow {

// Refuses a model that can find none.
void check_finds_people(const NodePlan& pose, const std::string& finder, const Legend& legend);

// Only their boxes and scores.
std::shared_ptr<const Result> pick_people(const NodePlan& pose, const Result& found);

}  // namespace headroom::flow
