#include "optimize/precision/normal_form.h"
#include "optimize/precision/operators.h"
#include "optimize/precision/passes.h"

namespace headroom {
namespace {

// These are the changes from opset 13 to 19 that an older node does not meet as it is.
void update_node(OnnxNode& node, int64_t opset, OnnxBody& body, UniqueNames& names) {
  if (opset < 16 && node.is("RoiAlign"))
    node.set(OnnxAttribute::of_text("coordinate_transformation_mode", "output_half_pixel"));
  if (opset >= 18) return;
  if (node.is("Split") && (node.inputs.size() < 2 || node.inputs[1].empty())) {
    node.inputs.resize(1);
    node.set(OnnxAttribute::of_integer("num_outputs", std::ssize(node.outputs)));
  }
  if (node.domain.empty() && node.type.starts_with("Reduce") && node.find("axes") != nullptr) {
    const Shape axes = node.find("axes")->integers();
    node.inputs.push_back(names.take(node.name + "_axes"));
    body.initializers.push_back(
        make_onnx_tensor(node.inputs.back(), onnx_int64, {std::ssize(axes)}, axes));
    std::erase_if(node.attributes, [](const OnnxAttribute& old) { return old.name == "axes"; });
  }
}

}  // namespace

bool raise_opset_for_fp16_scales(OnnxModel& model) {
  int64_t& opset = model.opsets[""];
  if (opset >= 19) return true;
  if (opset < 13 || model.has_functions) return false;
  UniqueNames names(model.graph);
  for_each_body(model.graph, [&](OnnxBody& body) {
    for (OnnxNode& node : body.nodes) update_node(node, opset, body, names);
  });
  opset = 19;
  model.ir_version = std::max<int64_t>(model.ir_version, 9);
  return true;
}

}  // namespace headroom
