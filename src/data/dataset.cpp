#include "data/dataset.h"

#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "data/labelled_text_dataset.h"
#include "data/made_up.h"

namespace headroom {
namespace {

DatasetType random_dataset(std::string name, std::string summary) {
  const ParameterSpecs parameters = {
      {"num_samples", ValueType::integer, "How many different inputs the stages are timed on.", 100,
       at_least(1)},
      {"input_dims", list_of(ValueType::integer),
       "The shape of one sample. By default the graph's.", at_least(1)}};
  return {{std::move(name), std::move(summary), parameters}, {}, {}};
}

}  // namespace

ParameterSpecs selection_parameters(double usual_fraction) {
  const Constraint share = between(1e-9, 1);
  return {{"split_fraction_test", ValueType::number, "The share of each class that is scored.",
           usual_fraction, share},
          {"reduce_dataset", ValueType::number,
           "A factor that shrinks the share in split_fraction_test further.", 1.0, share},
          {"split_seed", ValueType::integer, "The seed that picks the scored samples.", 1234,
           at_least(0)},
          {"split_part", ValueType::text,
           "Score only those of these samples that --max-drop searches on, or only the others.",
           one_of({"search", "final"})}};
}

ParameterSpec root_parameter(std::string help) {
  return {"dataset_root", ValueType::location, std::move(help), mandatory()};
}

void prepare_dataset(Block& dataset, Progress& progress) {
  const DatasetType& type = type_of(dataset_types(), dataset);
  if (const auto changes = dataset.prepared_on_host) {
    dataset = block_with(type_of(dataset_types(), *changes), dataset.parameters);
    for (const auto& [name, value] : changes->parameters.json().items())
      dataset.parameters.set(name, value);
  } else if (type.resolve) {
    dataset = type.resolve(dataset.parameters, progress);
  } else if (type.prepare) {
    type.prepare(dataset.parameters, progress);
  }
}

void for_each_sample(const Block& prepared_dataset, const SampleVisitor& visit) {
  type_of(dataset_types(), prepared_dataset).read(prepared_dataset.parameters, visit);
}

std::string fingerprint_of(const Block& prepared_dataset) {
  Hash hash;
  for_each_sample(prepared_dataset, [&](const Sample& sample) {
    hash.add(dump_json(Json::array(
        {sample.file.filename(), sample.label, texts_of(sample), sample.truth != nullptr})));
    return true;
  });
  return hash.finish();
}

void fetch_root(Parameters& parameters, Progress& progress) {
  parameters.set(
      "dataset_root",
      fetch_folder(parse_resource(parameters.get<std::string>("dataset_root")), progress));
}

const Registry<DatasetType>& dataset_types() {
  static const Registry<DatasetType> types = {
      image_folder_dataset(),
      csv_dataset(),
      pet_dataset(),
      imagenet_dataset(),
      images_dataset(),
      video_dataset(),
      depth_dataset(),
      segmentation_dataset(),
      yolo_dataset(),
      open_images_dataset(),
      coco_dataset(),
      coco_2017_dataset(),
      speech_dataset(),
      text_dataset(),
      labelled_text_dataset(),
      tagged_text_dataset(),
      shapes_dataset(),
      vowel_dataset(),
      prompt_dataset(),
      sentence_dataset(),
      random_dataset("RandomizedClassificationDataset",
                     "Seeded random inputs, with no quality figure."),
      random_dataset("RandomizedImageClassificationDataset",
                     "Another name for the dataset of seeded random inputs.")};
  return types;
}

void for_each_file(const Block& dataset, const FileVisitor& visit) {
  ReadLog log;
  const auto visit_logged = [&] {
    // A missing file is reported by whatever needs it.
    for (const fs::path& file : std::exchange(log.files, {})) {
      if (fs::is_regular_file(file)) visit(file);
    }
  };
  for_each_sample(dataset, [&](const Sample& sample) {
    if (!sample.file.empty()) log.files.insert(sample.file);
    try {
      if (sample.truth) sample.truth({1, 1});
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the size is made up.
    }
    visit_logged();
    return true;
  });
  visit_logged();
}

}  // namespace headroom
