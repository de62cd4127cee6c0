#include "flow/nodes/recording_files.h"
#include "flow/nodes/ros_topics.h"
#include "flow/ros/mcap_writer.h"

namespace headroom::flow {
namespace {

class RecorderSink final : public Sink {
 public:
  explicit RecorderSink(const NodeSetup& setup) : Sink(setup) {
    for (const RosTopics::Topic& topic : topics_.all())
      channels_.push_back({setup.context.ros_names().resolve(topic.name), topic.type});
  }

  // All writing comes first, so a frame is either dropped or held until the disk takes it.
  void take(const Packet& packet) override {
    topics_.check(packet);
    write_what_is_due();
    const Frame& frame = *packet.frame;
    // A live stamp may be by a clock that is far from the other sources'.
    const int64_t logged_ns = frame.is_live
                                  ? wall_clock_ns() - (now_ns() - frame.captured_ns)
                                  : frame.logged_ns.value_or(frame.header.value().stamp_ns());
    for (size_t i = 0; i < channels_.size(); ++i) {
      const RosTopics::Topic& topic = topics_.all()[i];
      if (topic.input == packet.input && records(topic.content, frame))
        writer_.value().add(i, logged_ns, topics_.message_for(topic, packet));
    }
  }

  void finish(FlowNode& node, Record& /*record*/) override {
    files_.report(node);
    if (writer_) writer_->finish();
  }

 private:
  bool records(RosTopics::Content content, const Frame& frame) const {
    const auto pictures = setup_.parameters.get<std::string>("pictures");
    if (content == RosTopics::Content::result) return true;
    return pictures != "none" &&
           (content == RosTopics::Content::raw_picture) == (pictures == "raw" || frame.is_depth);
  }

  void write_what_is_due() {
    constexpr int64_t longest_wait_ns = to_ns(0.5);
    if (writer_ && files_.is_full(file_.value().size() + writer_->waiting_bytes())) {
      writer_->finish();
      writer_.reset();
    }
    if (!writer_)
      writer_.emplace(channels_,
                      std::bind_front(&AppendedFile::append, &file_.emplace(files_.begin())));
    if (writer_->waiting_bytes() < mebibyte && now_ns() - flushed_ns_ < longest_wait_ns) return;
    writer_->flush();
    flushed_ns_ = now_ns();
  }

  RosTopics topics_{setup_, ros::message_sets().front()};
  std::vector<ros::BagTopic> channels_;
  RecordingFiles files_{setup_};
  std::optional<AppendedFile> file_;
  std::optional<ros::McapWriter> writer_;
  int64_t flushed_ns_ = now_ns();
};

}  // namespace

NodeType recorder_sink() {
  NodeType type = with_recording_files(with_ros_topics(sink_type<RecorderSink>(
      {"ROS2Recorder",
       "Records the topics that a ROS2Publisher would have, and their sources' frames, as a bag in "
       "MCAP.",
       {required_text("path", "The .mcap file."),
        {"pictures", ValueType::text, "How the frames are kept. Depth is never compressed.", "jpeg",
         one_of({"jpeg", "raw", "none"})}}})));
  type.most_unnamed_sources = SIZE_MAX;
  type.check = [](const Parameters& parameters) {
    if (const auto path = parameters.get<std::string>("path"); extension_of(path) != ".mcap")
      throw InputError("{} is not named as a bag is, as in run.mcap", path);
  };
  return type;
}

}  // namespace headroom::flow
