// Headroom as a library: run a model on tensors, pictures, texts or audio, score it, time your own
// code, and read Records. docs/guides/library.md shows it in use.
#ifndef HEADROOM_HEADROOM_H
#define HEADROOM_HEADROOM_H

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)
namespace headroom::api {

// These functions throw nothing else by themselves.
class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  // Returns the command's exit code: 1 if a model gives NaN or its optimizers broke it, 2 for bad
  // input, 3 if this machine cannot, 70 for a bug, and 130 if the work was cancelled.
  int code() const { return code_; }

 private:
  int code_;
};

// Pixels have eight bits a channel, and lie row by row with no padding: grey, or red, green and
// blue.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 3;
  std::vector<uint8_t> pixels;
};

// Reads a JPEG, PNG, GIF or WebP file, and turns the picture upright.
Image load_image(const std::string& path);

// Audio has one channel, whose samples go from -1 to 1. A model takes it at any rate.
struct Audio {
  std::vector<float> samples;
  int sample_rate = 0;
};

// Reads a WAV, FLAC, MP3 or Ogg file at its own rate, and averages its channels.
Audio load_audio(const std::string& path);

// The types are numbered as in ONNX.
enum class ElementType : int32_t {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

// A tensor is a view of elements on the host or on a GPU. Copies share the elements. The library
// never writes to a tensor that it is given, nor to one that it has returned.
struct Tensor {
  std::string name = {};
  ElementType type = ElementType::float32;
  std::vector<int64_t> shape = {};
  void* data = nullptr;
  // Strides count elements. If there are none, the elements lie row by row with no padding.
  std::vector<int64_t> strides = {};
  // This is the number that CUDA gives the GPU. It is empty for host memory.
  std::optional<int> gpu = {};
  // The elements are ready once the work that is on this CUDA stream has run. Null is the default
  // stream.
  void* stream = nullptr;
  // In a tensor that the library returns, this keeps `data` alive, also after the model has gone.
  std::shared_ptr<void> owner = {};
};

// Describes an input of a model's graph.
struct TensorInfo {
  std::string name;
  ElementType type = ElementType::float32;
  // An open axis has the size -1. The shape is empty if not even the number of axes is known.
  std::optional<std::vector<int64_t>> shape;
};

// A span is a part of a text, counted in characters. `end` is one past its last.
struct TextSpan {
  int64_t start = 0;
  int64_t end = 0;
  std::string text;
};

struct Keypoint {
  double x = 0;
  double y = 0;
  double score = 0;
};

// Positions are in the picture's pixels. A classifier's object has only a label, a name and a
// score.
struct Object {
  int64_t label = 0;
  std::string name;
  double score = 0;
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
  std::vector<Keypoint> keypoints;
  // The mask is grey, of the picture's size, and 255 inside. It has no pixels if the model gives no
  // masks.
  Image mask;
  // An entity that a model has found in a text has this in the place of a position.
  std::optional<TextSpan> span = {};
};

// A task takes and gives values by name. Where it takes a picture, that may also be a tensor of
// uint8: height x width, or with 1, 3 or 4 channels as the last or else the first axis.
using Value = std::variant<Tensor, Image, std::string, std::vector<Object>, Audio>;
using Values = std::map<std::string, Value>;
// The kinds are in the order of Value's alternatives.
enum class ValueKind { tensor, image, text, objects, audio };

// Describes an input of a model's task.
struct ValueInfo {
  std::string name;
  ValueKind kind = ValueKind::image;
  bool is_optional = false;
};

struct Result {
  // The best object comes first.
  std::vector<Object> objects;
  // The map lies row by row, at the model's resolution, and covers the whole picture.
  // Model::depth_kind says whether it is in metres.
  std::vector<float> depth;
  int depth_width = 0;
  int depth_height = 0;
  // A feature extractor gives these values, row by row, in a tensor of this shape.
  std::vector<float> features = {};
  std::vector<int64_t> features_shape = {};
  // A language model gives the text that follows, and a speech recognizer its transcript.
  std::string text = {};
  // These come from a text-to-image model and a text-to-speech model.
  Image image = {};
  Audio audio = {};
  // These are the task's outputs that have no field above.
  Values others = {};
};

struct ModelOptions {
  // This is a model's path or URI, or a scenario. If it is empty, the preset's own weights run.
  std::string model = {};
  std::string preset = {};
  // This names a runtime, such as "ONNXRuntime". By default the model's format decides.
  std::string runtime = {};
  // This is cpu, cuda or cuda:N.
  std::string device = {};
  // Each is written as --set takes it: "runtime.threads=2".
  std::vector<std::string> settings = {};
  // These two are as --optimize and --precision take them: {"auto"} and "fp16".
  std::vector<std::string> optimizers = {};
  std::string precision = {};
  // This is given each line that the command would print while it downloads and converts.
  std::function<void(const std::string&)> on_message = {};
  // Long work asks this several times a second, and ends with an Error once it returns true. Both
  // are called on the thread that called the library, and must not throw.
  std::function<bool()> is_cancelled = {};
};

// A model runs in this process. Any thread may call it, and calls take turns. Each has ended on
// return, also on a GPU, and leaves the thread's CUDA context as it found it.
class Model {
 public:
  // Downloads and converts as `headroom run` does, with the same cache.
  explicit Model(const ModelOptions& options);
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  // Does the preprocessing, inference and postprocessing.
  Result infer(const Image& image);
  // Runs a top-down pose model on the people that a detector has found.
  Result infer(const Image& image, const std::vector<Object>& people);
  // Runs a model that takes texts, which are given by name. Most take only one, named "text". If
  // there is an `on_text`, it is given each piece of a generated text as soon as that is made.
  Result infer_text(const std::map<std::string, std::string>& texts,
                    const std::function<void(const std::string&)>& on_text = {});
  // Runs a model that takes sound, such as a speech recognizer.
  Result infer_audio(const Audio& audio);
  // Runs any task on the values that `task_inputs` lists. If there is an `on_part`, it is given
  // each piece of a text or of audio as soon as that is made.
  Result infer_values(const Values& inputs, const std::function<void(const Result&)>& on_part = {});

  // Runs the main graph alone, and returns its outputs in order. Inputs with no name are taken in
  // the graph's order. They may have any strides. One type of float is converted to another, and an
  // integer to any type of integer that holds it.
  // If an input is on the GPU, the outputs stay there too, unless `to_host` is set. Once you
  // release such an output, only work on that input's stream may still be reading it.
  std::vector<Tensor> forward(const std::vector<Tensor>& inputs, bool to_host = false);

  // Returns nothing for a model that has no task, which only `forward` can run.
  std::vector<ValueInfo> task_inputs() const;
  std::vector<TensorInfo> graph_inputs() const;
  // Returns "cpu" or "cuda:N".
  std::string device() const;
  // Returns "metric" if a result's depth is in metres, "relative" or "relative_inverse" if it is
  // known only up to a scale and a shift, and nothing for a model that gives no depth.
  std::string depth_kind() const;

 private:
  class Loaded;
  std::unique_ptr<Loaded> loaded_;
};

// Holds a result.json. Keys are those of docs/reference/record.md, as in "timing.p50_ms" or
// "runs.0.batch".
class Record {
 public:
  // Reads a file, or the folder that holds a result.json.
  static Record load(const std::string& path);
  static Record parse(const std::string& json);

  // These return nothing where the Record has nothing, as for what could not be measured. A value
  // of another type is an error. True and false are numbers, 1 and 0.
  std::optional<double> number(const std::string& key) const;
  std::optional<std::string> text(const std::string& key) const;
  std::string json() const;
  // These return the report as a page that needs no other file, and what the command prints.
  std::string html() const;
  std::string summary() const;
  // Writes result.json, report.html and report.md. Earlier ones are kept, as result.1.json and so
  // on.
  void save(const std::string& folder) const;

 private:
  struct Content;
  explicit Record(std::shared_ptr<const Content> content) : content_(std::move(content)) {}
  std::shared_ptr<const Content> content_;
};

// Scores the model on its scenario's dataset, and returns a Record with the `quality` that
// `headroom run` gives. Nothing is timed. It is bad input if there is nothing to score.
Record score(const ModelOptions& options);

struct BenchmarkOptions {
  std::string name = "callable";
  // With neither of these, the work runs for 1 to 15 seconds, until p50 is known to 1%.
  std::optional<int64_t> iterations = {};
  std::optional<double> duration_s = {};
  // By default the work warms up until it stops getting faster.
  std::optional<double> warm_up_s = {};
  // With cuda or cuda:N, that GPU's sensors are read, and with cpu no GPU is waited for. By default
  // it is the GPU that this process uses, if it uses one.
  std::string device = {};
};

// Times `work`, and measures memory and energy. A run lasts until `work` has returned and all of
// this process's work on GPUs has ended. What it throws passes through.
Record benchmark(const std::function<void()>& work, const BenchmarkOptions& options = {});

}  // namespace headroom::api
#pragma GCC visibility pop

#endif
