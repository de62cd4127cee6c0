// libFuzzer's entry point. HEADROOM_FUZZ_TARGET names the parser, so that one binary serves all.
// Refusing an input is fine. A crash, a sanitizer's report or an error of any other type is not.
#include <unistd.h>

#include <functional>

#include "analysis/estimate/roofline.h"
#include "analysis/explain/compare.h"
#include "analysis/explain/findings.h"
#include "analysis/logs/import.h"
#include "analysis/logs/readers.h"
#include "base/environment.h"
#include "base/mapping.h"
#include "base/resource/uri.h"
#include "base/secrets.h"
#include "data/csv_reader.h"
#include "data/depth_map.h"
#include "data/folders.h"
#include "data/labelled_text_dataset.h"
#include "data/npy.h"
#include "data/open_images_tables.h"
#include "data/picture_pairs.h"
#include "data/yolo_labels.h"
#include "flow/ros/bag.h"
#include "flow/ros/calibration.h"
#include "flow/ros/kenning_messages.h"
#include "flow/ros/state_messages.h"
#include "hardware/platform/peaks.h"
#include "measure/serving/load.h"
#include "media/audio/utterances.h"
#include "media/image/orientation.h"
#include "media/objects/coco_file.h"
#include "media/objects/coco_scores.h"
#include "model/gguf/language_size.h"
#include "model/onnx/onnx.h"
#include "model/tokenizer/tokenizer.h"
#include "record/requirement.h"
#include "record/serialize.h"
#include "report/page.h"
#include "tasks/detection/detection.h"
#include "tasks/transcripts/transcript_scorer.h"
#include "tasks/ultralytics.h"

namespace headroom {
namespace {

using Target = std::function<void(std::string_view)>;

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : file_(make_memory_file(0)) {
    write_all(file_.get(), "memory", bytes);
    lseek(file_.get(), 0, SEEK_SET);
  }
  int fd() const { return file_.get(); }
  fs::path path() const { return fmt::format("/proc/self/fd/{}", fd()); }

 private:
  FileDescriptor file_;
};

const Catalog& catalog() {
  static const Catalog built_in;
  return built_in;
}

// Splitting into lines feeds tegrastats' reader, so with no other that one is the target.
Target lines_for(std::vector<void (*)(Log&)> readers) {
  return [readers = std::move(readers)](std::string_view bytes) {
    Log log;
    TegrastatsReader tegrastats;
    LineSplitter splitter(log, tegrastats);
    splitter.feed(bytes.substr(0, bytes.size() / 2));
    splitter.feed(bytes.substr(bytes.size() / 2));
    splitter.finish();
    for (const auto read : readers) read(log);
    Record record;
    tegrastats.add_to(record);
    log.report("fuzz", record.imported.emplace());
  };
}

// From the bytes to a report, and to a comparison of the first run with the last.
void explain(std::string_view bytes) {
  const auto read = [&](const ImportOptions& options) {
    Importer importer;
    importer.read_stream(MemoryFile(bytes).fd(), "fuzz");
    return importer.finish(catalog(), options);
  };
  Record first = read({});
  first.findings = find_all(first);
  render_html(make_page(first));
  const int64_t runs = first.imported ? first.imported->run_count : 0;
  const Record last = read({"jetson_agx_orin_64gb", {}, runs > 1 ? runs : Count()});
  render_summary(make_page(compare_records({first, last}, {})));
}

void count_onnx(std::string_view bytes) {
  const MemoryFile file(bytes);
  std::map<std::string, StaticTensor> inputs;
  for (const TensorSpec& input : read_onnx(file.path()).inputs) {
    Shape shape = input.shape.value_or(Shape());
    for (int64_t& size : shape) size = std::clamp<int64_t>(size, 2, 1000);
    inputs[input.name] = {static_cast<int64_t>(input.type), shape};
  }
  estimate_on(count_work(load_onnx_structure(file.path()), inputs, {}), 1,
              with_peaks(catalog().all().back()), {});
}

void weigh_gguf(std::string_view bytes) {
  const auto read = [&](const std::string& name) {
    return read_gguf_header(
        [&](int64_t offset, size_t count) { return std::string(bytes.substr(offset, count)); },
        name);
  };
  const LanguageSize size(read_gguf_parts("fuzz.gguf", read), {});
  const int64_t context = size.trained_context().value_or(1);
  size.describe(context);
  size.on_gpu(context, 2);
  size.bytes_per_token(context);
}

// The small parsers of data files are quick, so they share an input by its first byte.
void read_data(std::string_view bytes) {
  if (bytes.starts_with('\x93')) {
    load_npy(MemoryFile(bytes).path());
  } else if (bytes.starts_with("II") || bytes.starts_with("MM") || bytes.starts_with("Exif")) {
    exif_orientation(bytes);
  } else {
    const MemoryFile file(bytes);
    CsvReader reader(file.path(), ',');
    for (std::vector<std::string> cells; reader.next(cells);) reader.where();
  }
}

template <typename Work>
void unless_refused(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == ExitCode::bug) throw;
  }
}

// What users type on the command line.
void read_arguments(std::string_view bytes) {
  const std::string text(bytes);
  redact(text);
  unless_refused([&] { parse_resource(text).beside("weights.bin").file_name(); });
  unless_refused([&] { Requirement(text).check({{"timing", {{"p50_ms", 1}}}, {"runs", {1, 2}}}); });
  unless_refused([&] { element_count(parse_shape(text)); });
  unless_refused([&] { parse_device(text); });
}

// As results, or as annotations that are then scored against themselves.
void read_coco(std::string_view bytes) {
  unless_refused([&] { parse_coco_results(bytes, "fuzz"); });
  const CocoAnnotations all = parse_coco_annotations(bytes, "fuzz");
  for (const IouType metric : {IouType::bbox, IouType::segm}) {
    CocoScores scores(metric);
    for (const auto& [id, image] : all.images) {
      std::vector<Annotation> objects;
      for (const CocoObject& object : image.objects)
        objects.push_back(object.with_mask(image.size));
      scores.add(objects, objects);
    }
    scores.result(all.categories);
  }
}

void read_yolo(std::string_view bytes) {
  for (const YoloFormat format : {YoloFormat{}, YoloFormat{3, 2, 2}, YoloFormat{3, 2, 3}}) {
    unless_refused([&] {
      for (const YoloLabel& row : parse_yolo_labels(bytes, "fuzz", format))
        annotation_of(row, {40, 20}, !row.polygon.empty(), true);
    });
  }
}

// As each of its files.
void read_open_images(std::string_view bytes) {
  using namespace open_images;
  static const MemoryFile no_objects("ImageID,LabelName,XMin,XMax,YMin,YMax");
  const MemoryFile file(bytes);
  const Classes classes = {{"/m/a", "/m/b"}, {"Person", "Man"}};
  unless_refused([&] { classes_table(coco_classes(read_classes(file.path()))); });
  for (const Tables& tables : {Tables{file.path()}, Tables{no_objects.path(), file.path()},
                               Tables{no_objects.path(), {}, file.path()}}) {
    unless_refused([&] {
      objects_table(read_tables(tables, classes, [](const std::string&) { return true; }), classes,
                    true);
    });
  }
}

void read_depth(std::string_view bytes) {
  resample_nearest(load_depth(MemoryFile(bytes).path(), 1000), {7, 5});
}

void read_audio(std::string_view bytes) {
  const MemoryFile file(bytes);
  // A few bytes of FLAC can stand for hours of silence.
  for (const AudioRange& range : {AudioRange{0, 0.1}, {0.01, 0.1}}) {
    const Audio audio = load_audio(file.path(), range);
    UtteranceCutter cutter(audio.sample_rate, {0.1, 1});
    cutter.add(audio.samples);
    cutter.finish();
    resample(audio, 16000);
  }
}

// As each kind of list, beside a recording that it may name.
void read_speech_lists(std::string_view bytes) {
  static const TemporaryFolder folder;
  write_atomically(folder.path() / "a.wav", "");
  for (const char* name : {"list.csv", "list.json", "a.trans.txt"}) {
    const fs::path file = folder.path() / name;
    write_atomically(file, bytes);
    const Block dataset =
        dataset_at(speech_dataset(), file.extension() == ".txt" ? folder.path() : file);
    unless_refused(
        [&] { for_each_sample(dataset, [](const Sample& /*sample*/) { return true; }); });
  }
}

// As each kind of file that holds texts, with labels or with tags.
void read_text_lists(std::string_view bytes) {
  static const TemporaryFolder folder;
  for (const char* name : {"a.tsv", "a.jsonl", "a.txt"}) {
    write_atomically(folder.path() / name, bytes);
    for (const DatasetType& type : {labelled_text_dataset(), tagged_text_dataset()}) {
      const Block dataset = dataset_at(type, folder.path() / name);
      unless_refused(
          [&] { for_each_sample(dataset, [](const Sample& /*sample*/) { return true; }); });
    }
  }
}

void read_tokenizer(std::string_view bytes) {
  static const TemporaryFolder folder;
  write_atomically(folder.path() / "tokenizer.json", bytes);
  const Tokenizer tokenizer(folder.path() / "tokenizer.json");
  const Encoding encoding = tokenizer.encode("Ab, ba  é 中 [A] 1", "ab", 16);
  tokenizer.decode(collect(encoding.tokens, &Token::id));
}

void score_texts(std::string_view bytes) {
  const std::string truth(bytes.substr(0, bytes.size() / 2));
  for (const char* normalizer : {"english", "basic", "none"}) {
    TranscriptScores scores(Parameters(Json{{"normalizer", normalizer}}));
    scores.add("clip", truth, std::string(bytes.substr(truth.size())));
    Record record;
    record.quality = scores.summarize();
    const Page page = make_page(record);
    for (const auto render : {render_html, render_markdown, render_summary}) render(page);
  }
}

void read_detector_files(std::string_view bytes) {
  const MemoryFile file(bytes);
  unless_refused([&] { read_darknet_config(file.path()); });
  for (const char* format : {"ONNX", "TensorRT", "LiteRT"})
    unless_refused([&] { read_ultralytics_metadata(file.path(), format); });
}

void read_ros_message(std::string_view bytes) {
  using namespace ros;
  const auto read_as = [&](const std::function<ReceivedResult(Reader&)>& read) {
    unless_refused([&] {
      Reader in(bytes);
      read(in).complete({});
    });
  };
  constexpr Size frame{7, 5};
  for (const bool is_compressed : {false, true})
    unless_refused([&] { read_picture(bytes, is_compressed); });
  for (const auto read : {read_detections, read_classification, ros::read_depth}) read_as(read);
  read_as([&](Reader& in) { return read_inference(in, frame); });
  for (const ResultKind kind : {ResultKind::masks, ResultKind::poses, ResultKind::depth})
    read_as([&](Reader& in) { return read_kenning_result(in, kind, frame); });
  unless_refused([&] {
    Reader in(bytes);
    const JointState state = JointState::read(in);
    state.select(state.names, joint_fields);
  });
  unless_refused([&] {
    Reader in(bytes);
    if (const auto camera = Calibration::read(in, false)) camera->ray_through(1, 2);
  });
}

void read_bag(std::string_view bytes) {
  const auto take = [](const ros::BagMessage& message) {
    read_ros_message(message.bytes);
    return true;
  };
  ros::read_mcap(bytes, {take, [](const std::string& /*damage*/) {}});
}

// As a server's answer in two pieces, and as a file of prompts.
void read_chat(std::string_view bytes) {
  AnswerReader reader(0);
  reader.take(bytes.substr(0, bytes.size() / 2), 200, 1);
  reader.take(bytes.substr(bytes.size() / 2), 200, 2);
  summarize_load({}, {{reader.finish(200, "")}, 0, 3}, {});
  read_prompts(MemoryFile(bytes).path());
}

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all = {
      {"nvprof", lines_for({read_nvprof})},
      {"nsys", lines_for({read_nsys})},
      {"cutlass", lines_for({read_cutlass})},
      {"trtexec", lines_for({read_trtexec})},
      {"llama_bench", lines_for({read_llama_bench})},
      {"jetson", lines_for({read_jetson_clocks, read_nvpmodel})},
      {"ultralytics", lines_for({read_ultralytics})},
      {"deepstream", lines_for({read_deepstream})},
      {"jtop", lines_for({read_jtop})},
      {"torch_profiler", lines_for({read_torch_profiler})},
      {"llama_timings", lines_for({read_llama_timings, read_vllm_bench, read_messages})},
      {"chat", read_chat},
      {"tegrastats", lines_for({})},
      {"json", lines_for({read_json})},
      {"explain", explain},
      {"onnx", count_onnx},
      {"gguf", weigh_gguf},
      {"data", read_data},
      {"coco", read_coco},
      {"yolo", read_yolo},
      {"open_images", read_open_images},
      {"depth", read_depth},
      {"audio", read_audio},
      {"speech", read_speech_lists},
      {"texts", read_text_lists},
      {"tokenizer", read_tokenizer},
      {"transcripts", score_texts},
      {"detectors", read_detector_files},
      {"ros", read_ros_message},
      {"mcap", read_bag},
      {"arguments", read_arguments}};
  return all;
}

}  // namespace
}  // namespace headroom

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace headroom;
  static const Target& target =
      targets().at(environment("HEADROOM_FUZZ_TARGET").value_or("explain"));
  unless_refused([&] { target({data, size}); });
  return 0;
}
