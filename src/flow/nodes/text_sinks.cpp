// Results as lines: of JSON for programs, and of words for people.
#include <fcntl.h>

#include <cmath>

#include "base/resource/digest.h"
#include "base/text.h"
#include "flow/nodes/types.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

Json depth_json(const Result& result, bool with_values) {
  const Plane& depth = result.depth;
  float least = NAN;
  float most = NAN;
  for (const float value : depth.values) {
    // Nearly every value leaves here, so the loop need not wait for the one before.
    if ((value >= least && value <= most) || !std::isfinite(value)) continue;
    if (!(least <= value)) least = value;
    if (!(most >= value)) most = value;
  }
  Json json = {{"kind", depth_kind_names.at(static_cast<size_t>(result.legend->depth_kind))},
               {"width", depth.size.width},
               {"height", depth.size.height},
               {"min", least},
               {"max", most}};
  if (with_values) {
    json["float32_base64"] = base64(
        {reinterpret_cast<const char*>(depth.values.data()), depth.values.size() * sizeof(float)});
  }
  return json;
}

// Writes an output that is neither the objects nor the depth.
Json value_json(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* image = std::get_if<SharedImage>(&value))
    return {{"png_base64", base64(encode_png(*image->pixels))}};
  if (const auto* audio = std::get_if<Audio>(&value))
    return {{"sample_rate", audio->sample_rate}, {"duration_s", audio->seconds()}};
  const auto* tensor = std::get_if<Tensor>(&value);
  if (tensor == nullptr) return nullptr;
  const Tensor floats = tensor->copy_as(DataType::float32);
  return {
      {"shape", floats.shape},
      {"float32_base64", base64({reinterpret_cast<const char*>(floats.data), floats.byte_size()})}};
}

// Writes lines to the file in `path`, or to standard output.
class LineWriter : public Sink {
 public:
  using Sink::Sink;

  void finish(FlowNode& node, Record& /*record*/) override {
    if (file_) node.files.push_back(path_);
  }

 protected:
  void write(const std::string& line) {
    if (path_ != "-") {
      if (!file_) {
        setup_.keep_earlier(path_);
        file_ = open_file(path_, O_WRONLY | O_CREAT | O_APPEND);
      }
      return write_all(file_.get(), path_, line);
    }
    try {
      write_all(setup_.context.output(), "standard output", line);
    } catch (const Error&) {
      if (errno != EPIPE) throw;
      setup_.context.stop();  // A reader such as `head` has seen enough.
    }
  }

 private:
  std::string path_ = setup_.parameters.get<std::string>("path");
  FileDescriptor file_;
};

class TextSink final : public LineWriter {
 public:
  using LineWriter::LineWriter;

  void take(const Packet& packet) override {
    const std::string text = one_line(trim(packet.result->others.get<std::string>(text_value)));
    if (!text.empty()) write(text + '\n');
  }
};

class LinesSink final : public LineWriter {
 public:
  explicit LinesSink(const NodeSetup& setup) : LineWriter(setup) {
    for (const Input& input : setup_.inputs)
      outputs_.push_back(input.wrapper != nullptr ? signature_of(*input.wrapper).outputs
                                                  : std::vector<ValueSpec>());
  }

  void take(const Packet& packet) override {
    const Frame& frame = *packet.frame;
    Json line = {{"node", setup_.inputs.at(packet.input).name},
                 {"frame", frame.id},
                 {"captured_at_ns", frame.header.value().stamp_ns()},
                 {"latency_ms", to_ms(packet.sent_ns - frame.captured_ns)}};
    if (frame.image) {
      line["width"] = frame.image->width;
      line["height"] = frame.image->height;
    }
    if (frame.sample) line["file"] = frame.sample->name;
    if (const Audio* audio =
            frame.sample ? frame.sample->inputs.get_if<Audio>(audio_value) : nullptr) {
      line["offset_s"] = frame.sample->recording.value().offset_s;
      line["duration_s"] = audio->seconds();
    }
    if (packet.result) add_result(*packet.result, outputs_[packet.input], line);
    write(dump_json(line) + '\n');
  }

 private:
  void add_result(const Result& result, const std::vector<ValueSpec>& outputs, Json& line) const {
    if (result.legend->kind == ResultKind::depth) {
      line[depth_value] = depth_json(result, setup_.parameters.get<bool>("depth_values"));
    } else if (has_objects(result.legend->kind)) {
      line[objects_value] = objects_json(result);
    }
    for (const auto& [name, value] : result.others) {
      if (contains(outputs, name, &ValueSpec::name)) line[name] = value_json(value);
    }
  }

  // For each input, these are the outputs that its signature declares.
  std::vector<std::vector<ValueSpec>> outputs_;
};

class PrinterSink final : public Sink {
 public:
  using Sink::Sink;

  void take(const Packet& packet) override {
    const Legend& legend = *packet.result->legend;
    const auto names = setup_.parameters.get<Texts>("class_names");
    Texts parts;
    if (const auto* text = packet.result->others.get_if<std::string>(text_value);
        text && !trim(*text).empty())
      parts.push_back(one_line(trim(*text)));
    for (const Object& object : packet.result->objects) {
      if (object.score < legend.draw_threshold) continue;
      const bool is_renamed = object.label >= 0 && object.label < std::ssize(names);
      parts.push_back(fmt::format(
          "{}{} {:.2f}", is_renamed ? names[object.label] : legend.class_name(object.label),
          object.span ? " '" + one_line(object.span->text) + "'" : "", object.score));
    }
    setup_.context.tell(fmt::format("{}, frame {}: {}", setup_.inputs.at(packet.input).name,
                                    packet.frame->id, parts.empty() ? "nothing" : join(parts)));
  }
};

}  // namespace

NodeType lines_sink() {
  NodeType type = sink_type<LinesSink>(
      {"JSONLines",
       "Writes a line of JSON for each result or frame.",
       {required_text("path", "The file, or - for standard output."),
        switch_parameter("depth_values", "Write whole maps of depth, and not only their range.")}});
  type.takes = {};
  append(type.accepts, std::array{ResultKind::spans, ResultKind::embeddings, ResultKind::values});
  return type;
}

NodeType text_sink() {
  NodeType type = sink_type<TextSink>(
      {"TextWriter",
       "Writes each text that a model gives as a line.",
       {{"path", ValueType::text, "The file, or - for standard output.", "-"}}});
  type.takes = {};
  type.uses = {text_value, ValueKind::text};
  type.accepts = {ResultKind::values};
  type.accepts_frames = false;
  return type;
}

NodeType printer_sink() {
  NodeType type =
      sink_type<PrinterSink>({"Printer",
                              "Names what was found in each frame, on standard error.",
                              {{"class_names", list_of(ValueType::text),
                                "Class names to print in place of the model's.", Json::array()}}});
  using enum ResultKind;
  type.takes = {};
  type.accepts = {classes, boxes, masks, poses, regions, spans, values};
  type.uses = {text_value, ValueKind::text};
  type.accepts_frames = false;
  return type;
}

}  // namespace headroom::flow
