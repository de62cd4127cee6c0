#include <cmath>

#include "base/resource/cache.h"
#include "flow/nodes/types.h"
#include "media/objects/mask.h"

namespace headroom::flow {
namespace {

// Returns the median over an object's mask, or over the middle of its box, since the edges of a box
// are mostly background.
Number depth_of_object(const Object& object, Size frame, const Plane& depth) {
  constexpr int steps = 24;
  const Box& box = object.box;
  const bool has_mask = !object.mask.runs.empty();
  const double share = has_mask ? 1 : 0.5;
  std::vector<float> known;
  size_t run = 0;
  int64_t run_end = has_mask ? object.mask.runs[0] : 0;
  for (int point = 0; point < steps * steps; ++point) {
    const int column = point / steps;
    const double x = box.x + box.width * (0.5 + share * ((column + 0.5) / steps - 0.5));
    const double y = box.y + box.height * (0.5 + share * ((point % steps + 0.5) / steps - 0.5));
    if (x < 0 || y < 0 || x >= frame.width || y >= frame.height) continue;
    if (has_mask) {
      const int64_t at = static_cast<int64_t>(x) * frame.height + static_cast<int64_t>(y);
      while (run > 0 && at < run_end - object.mask.runs[run]) run_end -= object.mask.runs[run--];
      while (at >= run_end) run_end += object.mask.runs.at(++run);
      if (run % 2 == 0) continue;
    }
    const float metres = depth.view().row(
        static_cast<int>(y * depth.size.height /
                         frame.height))[static_cast<int>(x * depth.size.width / frame.width)];
    if (metres > 0 && std::isfinite(metres)) known.push_back(metres);
  }
  if (known.empty()) return {};
  const auto middle = known.begin() + std::ssize(known) / 2;
  std::ranges::nth_element(known, middle);
  return *middle;
}

bool has_same_proportions(Size a, Size b) {
  return std::abs(static_cast<double>(a.width) * b.height / a.height / b.width - 1) < 0.02;
}

class DistanceNode final : public ModelNode {
 public:
  explicit DistanceNode(const NodeSetup& setup) : setup_(setup) {
    if (const Text file = setup.parameters.find<std::string>("calibration"))
      given_ = std::make_shared<const ros::Calibration>(ros::Calibration::load(*file));
  }

  Legend load(NodeModel& /*about*/) override {
    Legend legend = *setup_.inputs.at(0).legend;
    legend.outputs.clear();
    return legend;
  }

  void run(Port& port) override {
    while (std::optional<Packet> packet = port.next()) {
      const int64_t start_ns = now_ns();
      const Frame& frame = *packet->frame;
      // A topic's first pictures may come before its camera_info.
      if (!given_ && !frame.calibration && frame.is_live) {
        setup_.log(no_calibration);
        setup_.stats.begin_fault(no_calibration);
        port.lose(std::move(*packet));
        continue;
      }
      Result result{.objects = packet->result->objects, .legend = packet->result->legend};
      try {
        locate(frame, result.objects);
      } catch (const InputError& error) {
        port.reject(std::move(*packet), error);
        continue;
      }
      port.deliver(std::move(*packet), std::move(result), {.thread_ns = {now_ns() - start_ns}});
    }
  }

 private:
  static constexpr const char* no_calibration =
      "no camera_info has come with the pictures; set their source's camera_info, or this node's "
      "calibration";

  void locate(const Frame& frame, Objects& objects) const {
    const ros::Calibration* camera = given_ ? given_.get() : frame.calibration.get();
    const Plane* depth = frame.depth();
    if (camera == nullptr) throw InputError("{}", no_calibration);
    if (depth == nullptr) throw InputError("none of the joined topics has depth in 16UC1 or 32FC1");
    const std::string& frame_id = frame.header.value().frame_id;
    if (frame.depth_frame_id != frame_id && !setup_.parameters.get<bool>("aligned"))
      throw InputError(
          "the depth is seen from '{}', and the pictures from '{}'; join depth that is aligned to "
          "the colour, or set aligned if it is",
          frame.depth_frame_id.value_or(""), frame_id);
    const Size size = frame.size();
    for (const auto& [what, other] :
         {std::pair("depth", depth->size), {"calibration", camera->size}}) {
      if (!has_same_proportions(size, other))
        throw InputError("the pictures are {}x{}, and the {} is of {}x{}", size.width, size.height,
                         what, other.width, other.height);
    }
    for (Object& object : objects) {
      const Number z = depth_of_object(object, size, *depth);
      if (!z) continue;
      // A calibration counts from the middle of the first pixel, and a box from its corner.
      const Box& box = object.box;
      const auto [x, y] =
          camera->ray_through((box.x + box.width / 2) * camera->size.width / size.width - 0.5,
                              (box.y + box.height / 2) * camera->size.height / size.height - 0.5);
      if (std::isfinite(x + y)) object.position = {x * *z, y * *z, *z};
    }
  }

  const NodeSetup& setup_;
  std::shared_ptr<const ros::Calibration> given_;
};

}  // namespace

void prepare_calibration(Parameters& parameters, Progress& progress) {
  const Text location = parameters.find<std::string>("calibration");
  if (!location) return;
  const fs::path file = fetch_file(parse_resource(*location), progress);
  ros::Calibration::load(file);
  parameters.set("calibration", file);
}

NodeType distance_node() {
  NodeType type = model_type<DistanceNode>(
      {"Distance",
       "Gives each box its position and distance in metres. Its frames come from a Join of colour "
       "and depth.",
       {{"calibration", ValueType::location,
         "The YAML of ROS's camera_calibration, in place of the colour topic's camera_info."},
        switch_parameter(
            "aligned",
            "Take the depth as aligned to the colour, though its frame_id is another.")}});
  type.signature = [](const Parameters& /*own*/, const Signature& before) {
    return Signature{
        {{boxes_value, ValueKind::objects}, {image_value}, {depth_value, ValueKind::plane}},
        {{objects_value, ValueKind::objects}},
        before.result_kinds};
  };
  type.prepare = prepare_calibration;
  type.is_light = true;
  return type;
}

}  // namespace headroom::flow
