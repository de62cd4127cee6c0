#include "tasks/pipeline.h"

#include "base/text.h"

namespace headroom {

void add_evaluated(const Response& response, Values& outputs) {
  if (!response.evaluate) return;
  outputs[evaluated_value] = response.evaluate();
  if (auto* objects = outputs.get_if<Objects>(evaluated_value))
    std::erase_if(*objects, std::not_fn(is_finite));
}

std::string describe_tensors(std::span<const Tensor> tensors) {
  Texts parts;
  for (const Tensor& tensor : tensors)
    parts.push_back(fmt::format("'{}' is {}", tensor.name, to_string(tensor.shape)));
  return join(parts);
}

}  // namespace headroom
