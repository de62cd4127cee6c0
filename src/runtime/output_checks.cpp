#include "runtime/output_checks.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace headroom {
namespace {

// Kernels that add in a varying order differ by rounding, which in FP16 is this coarse.
constexpr double tolerance = 0.01;

bool identical(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, [](const Tensor& x, const Tensor& y) {
    return x.shape == y.shape && x.bytes() == y.bytes();
  });
}

double norm(const Tensor& tensor) {
  double squares = 0;
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    if (const double value = tensor.get(i); std::isfinite(value)) squares += value * value;
  }
  return std::sqrt(squares);
}

double distance(const Tensor& a, const Tensor& b) {
  if (a.shape != b.shape) return INFINITY;
  double squares = 0;
  for (int64_t i = 0, count = a.size(); i < count; ++i) {
    const double x = a.get(i);
    const double y = b.get(i);
    if (x != y && !(std::isnan(x) && std::isnan(y))) squares += (x - y) * (x - y);
  }
  return std::isnan(squares) ? INFINITY : std::sqrt(squares);
}

// The other input's outputs may lie within the tolerance too, as with untrained weights. So a
// result must also be far closer to its own reference than the two references are to each other.
Text compare(const Tensors& found, const Tensors& expected, const Tensors& other) {
  if (found.size() != expected.size()) return "it gave another number of outputs";
  for (size_t i = 0; i < found.size(); ++i) {
    const double apart = i < other.size() ? distance(expected[i], other[i]) : 0;
    const double allowed =
        std::min<double>(tolerance * norm(expected[i]), apart > 0 ? apart / 4 : INFINITY);
    if (distance(found[i], expected[i]) > allowed) {
      return fmt::format("its output '{}' differs from an uncaptured run's", expected[i].name);
    }
  }
  return {};
}

}  // namespace

bool has_non_finite(const Tensor& tensor) {
  for (int64_t i = 0, count = is_floating(tensor.type) ? tensor.size() : 0; i < count; ++i) {
    if (!std::isfinite(tensor.get(i))) return true;
  }
  return false;
}

bool are_close(const Tensors& found, const Tensors& expected, double share) {
  return std::ranges::equal(found, expected, [&](const Tensor& a, const Tensor& b) {
    return distance(a, b) <= share * norm(b);
  });
}

Tensors infer(Session& session, const Tensors& inputs) {
  session.set_inputs(inputs);
  session.enqueue();
  return session.fetch_outputs();
}

Reference make_reference(Session& session, Tensors first, Tensors first_outputs, Tensors second) {
  Reference reference{std::move(first), std::move(second), std::move(first_outputs), {}};
  if (identical(reference.first_inputs, reference.second_inputs)) return reference;
  try {
    reference.second_outputs = infer(session, reference.second_inputs);
  } catch (const Error&) {
    reference.second_outputs
        .reset();  // The second input is our invention: refusing it is no fault.
  }
  return reference;
}

OutputCheck check_outputs(const Reference& reference) {
  OutputCheck check;
  for (const Tensor& output : reference.first_outputs) {
    if (has_non_finite(output)) check.non_finite.push_back(output.name);
  }
  if (reference.second_outputs && !reference.first_outputs.empty()) {
    check.constant = identical(reference.first_outputs, *reference.second_outputs);
  }
  return check;
}

Text capture_checked(Session& session, const Reference& reference, const Tensors& buffers) {
  if (!reference.second_outputs) return "there is no second input to check a graph on";
  const Tensors& second_outputs = *reference.second_outputs;
  try {
    buffers.empty() ? session.set_inputs(reference.first_inputs) : session.bind_inputs(buffers);
    session.capture();
    if (Text problem = compare(infer(session, reference.second_inputs), second_outputs,
                               reference.first_outputs)) {
      return problem;
    }
    return compare(infer(session, reference.first_inputs), reference.first_outputs, second_outputs);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace headroom
