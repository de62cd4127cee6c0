// Headroom as a library: run a model on pictures or texts, score it, time your own code, and read
// Records. docs/guides/library.md shows it in use.
#ifndef HEADROOM_HEADROOM_H
#define HEADROOM_HEADROOM_H

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace headroom::api {

// These functions throw nothing else by themselves.
class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  // Returns the command's exit code: 1 if a model gives NaN or its optimizers broke it, 2 for bad
  // input, 3 if this machine cannot, 70 for a bug.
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
  // A language model gives the text that follows, and a text-to-image model a picture.
  std::string text = {};
  Image image = {};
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
};

// A model runs in this process, and must stay on the thread that made it.
class Model {
 public:
  // Downloads and converts as `headroom run` does, with the same cache.
  explicit Model(const ModelOptions& options);
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  // Does the preprocessing, inference and postprocessing. It has ended on return, also on a GPU.
  Result infer(const Image& image);
  // Runs a top-down pose model on the people that a detector has found.
  Result infer(const Image& image, const std::vector<Object>& people);
  // Runs a model that takes texts, which are given by name. Most take only one, named "text". If
  // there is an `on_text`, it is given each piece of a generated text as soon as that is made.
  Result infer_text(const std::map<std::string, std::string>& texts,
                    const std::function<void(const std::string&)>& on_text = {});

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
};

// Times `work`, which must return only when its work has ended. What it throws passes through.
Record benchmark(const std::function<void()>& work, const BenchmarkOptions& options = {});

}  // namespace headroom::api
#pragma GCC visibility pop

#endif
