// This reads ImageNet from images/ and labels.json, which maps file names to classes.
#include "base/text.h"
#include "data/dataset.h"

namespace headroom {
namespace {

// Hands over each entry as it is parsed, since the training set's list has over a million.
class LabelStream final : public nlohmann::json_sax<Json> {
 public:
  LabelStream(fs::path root, const SampleVisitor& visit) : root_(std::move(root)), visit_(visit) {}

  fs::path file() const { return root_ / "labels.json"; }

  bool start_object(size_t /*size*/) override { return !std::exchange(inside_, true) || refuse(); }
  bool end_object() override { return true; }
  bool key(std::string& name) override {
    name_ = name;
    return true;
  }
  bool number_integer(int64_t value) override { return label(std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return label(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return label(text); }
  bool string(std::string& text) override { return label(text); }
  bool null() override { return refuse(); }
  bool boolean(bool /*value*/) override { return refuse(); }
  bool binary(Json::binary_t& /*value*/) override { return refuse(); }
  bool start_array(size_t /*size*/) override { return refuse(); }
  bool end_array() override { return refuse(); }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw InputError("{} is not valid JSON: {}", file().string(),
                     std::string(error.what()).substr(0, 200));
  }

 private:
  bool label(const std::string& text) {
    if (!inside_ || !parse_integer(text)) refuse();
    return visit_({name_, root_ / "images" / name_, text, ""});
  }

  [[noreturn]] bool refuse() const {
    throw InputError("{} must map file names to class numbers{}", file().string(),
                     name_.empty() ? "" : fmt::format(", and does not at '{}'", name_));
  }

  fs::path root_;
  const SampleVisitor& visit_;
  bool inside_ = false;
  std::string name_;
};

void read_imagenet(const Parameters& parameters, const SampleVisitor& visit) {
  LabelStream labels(parameters.get<std::string>("dataset_root"), visit);
  std::ifstream stream = open_stream(labels.file());
  Json::sax_parse(stream, &labels);
}

}  // namespace

DatasetType imagenet_dataset() {
  const ParameterSpecs own = {root_parameter("The folder with images/ and labels.json.")};
  return {{"ImageNetDataset", "ImageNet, with a labels.json that maps file names to classes.",
           own + selection_parameters(0.2)},
          read_imagenet,
          fetch_root};
}

}  // namespace headroom
