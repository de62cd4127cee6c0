#pragma once

#include "app/flow/flow_file.h"

namespace headroom::flow {

// Finds each node's inputs and puts it after them. Refuses a cycle, and an input of the wrong type.
void wire(std::vector<FileNode>& nodes);

}  // namespace headroom::flow
