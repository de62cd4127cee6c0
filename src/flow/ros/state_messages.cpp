#include "flow/ros/state_messages.h"

namespace headroom::ros {

JointState JointState::read(Reader& in) {
  constexpr size_t most_joints = 1000;
  JointState state{read_header(in), in.texts(most_joints)};
  for (std::vector<double>& field : state.fields) field = in.sequence<double>();
  return state;
}

Tensor JointState::select(const Texts& joints, const Texts& wanted_fields) const {
  Tensor tensor =
      Tensor::allocate("", DataType::float32, {std::ssize(joints) * std::ssize(wanted_fields)});
  int64_t at = 0;
  for (const std::string& field : wanted_fields) {
    const std::vector<double>& values = fields.at(index_in(joint_fields, field));
    for (const std::string& joint : joints) {
      const ptrdiff_t index = index_in(names, joint);
      if (index == std::ssize(names) || values.size() != names.size())
        throw InputError("it has no {} of the joint '{:.60}'", field, joint);
      tensor.set(at++, values[index]);
    }
  }
  return tensor;
}

void write_array(Writer& out, const Tensor& tensor) {
  out.count(tensor.shape.size());
  int64_t stride = tensor.size();
  for (const int64_t size : tensor.shape) {
    out.text("");
    out.count(size);
    out.count(stride);
    stride /= std::max<int64_t>(size, 1);
  }
  out.count(0);
  out.count(tensor.size());
  out.raw(tensor.copy_as(DataType::float32).bytes());
}

void write_diagnostics(Writer& out, const Header& header, const std::string& hardware,
                       const std::vector<DiagnosticStatus>& statuses) {
  write_header(out, header);
  out.count(statuses.size());
  for (const DiagnosticStatus& status : statuses) {
    out.put(static_cast<uint8_t>(status.level));
    for (const std::string* text : {&status.name, &status.message, &hardware}) out.text(*text);
    out.count(status.values.size());
    for (const auto& [key, value] : status.values) {
      out.text(key);
      out.text(value);
    }
  }
}

}  // namespace headroom::ros
