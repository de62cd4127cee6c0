// Results as lines: of JSON for programs, and of words for people.
#include <cmath>

#include "base/resource/digest.h"
#include "base/text.h"
#include "flow/nodes/recording_files.h"
#include "flow/nodes/types.h"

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

// Writes lines to the file in `path`, or to standard output.
class LineWriter : public Sink {
 public:
  using Sink::Sink;

  void finish(FlowNode& node, Record& /*record*/) override { files_.report(node); }

 protected:
  void write(const std::string& line) {
    if (is_to_file_) {
      if (!file_ || files_.is_full(file_->size())) file_.emplace(files_.begin());
      return file_->append(line);
    }
    try {
      write_all(setup_.context.output(), "standard output", line);
    } catch (const Error&) {
      if (errno != EPIPE) throw;
      setup_.context.stop();  // A reader such as `head` has seen enough.
    }
  }

 private:
  bool is_to_file_ = setup_.parameters.get<std::string>("path") != "-";
  RecordingFiles files_{setup_};
  std::optional<AppendedFile> file_;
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
  using LineWriter::LineWriter;

  void take(const Packet& packet) override {
    const Frame& frame = *packet.frame;
    const Input& input = setup_.inputs.at(packet.input);
    Json line = {{"node", input.node},
                 {"source", input.source},
                 {"frame", frame.id},
                 {"captured_at_ns", frame.header.value().stamp_ns()},
                 {"latency_ms", to_ms(packet.sent_ns - frame.captured_ns)}};
    if (frame.image) {
      line["width"] = frame.size().width;
      line["height"] = frame.size().height;
    }
    if (frame.sample) line["file"] = frame.sample->name;
    if (const Audio* audio =
            frame.sample ? frame.sample->inputs.get_if<Audio>(audio_value) : nullptr) {
      line["offset_s"] = frame.sample->recording.value().offset_s;
      line["duration_s"] = audio->seconds();
    }
    if (packet.result) add_result(*packet.result, line);
    write(dump_json(line) + '\n');
  }

 private:
  void add_result(const Result& result, Json& line) const {
    if (result.legend->kind == ResultKind::depth) {
      line[depth_value] = depth_json(result, setup_.parameters.get<bool>("depth_values"));
    } else if (has_objects(result.legend->kind)) {
      line[objects_value] = objects_json(result);
    }
    for (const auto& [name, value] : result.others) {
      if (contains(result.legend->outputs, name, &ValueSpec::name)) line[name] = value_json(value);
    }
  }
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
      parts.push_back(
          fmt::format("{}{} {:.2f}",
                      describe_object(object, is_renamed ? names[object.label]
                                                         : legend.class_name(object.label)),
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
  return with_recording_files(type);
}

NodeType text_sink() {
  NodeType type = sink_type<TextSink>(
      {"TextWriter",
       "Writes each text that a model gives as a line.",
       {{"path", ValueType::text, "The file, or - for standard output.", "-"}}});
  type.takes = {};
  type.uses = {{text_value, ValueKind::text}};
  type.accepts = {ResultKind::values};
  type.accepts_frames = false;
  return with_recording_files(type);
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
  type.uses = {{text_value, ValueKind::text}};
  type.accepts_frames = false;
  return type;
}

}  // namespace headroom::flow
