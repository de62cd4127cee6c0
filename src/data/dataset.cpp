#include "data/dataset.h"

#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "data/labelled_text_dataset.h"
#include "data/picture_datasets.h"
#include "data/prompt_dataset.h"
#include "data/text_dataset.h"

namespace headroom {
namespace {

DatasetType random_dataset(std::string name, std::string summary) {
  const ParameterSpecs parameters = {{.name = "num_samples",
                                      .type = ValueType::integer,
                                      .help = "How many different inputs the stages are timed on.",
                                      .default_value = 100,
                                      .min = 1},
                                     {.name = "input_dims",
                                      .type = ValueType::integer,
                                      .help = "The shape of one sample. By default the graph's.",
                                      .arity = Arity::list,
                                      .min = 1}};
  return {{std::move(name), std::move(summary), parameters}, {}, {}};
}

}  // namespace

ParameterSpecs selection_parameters(double usual_fraction) {
  const auto fraction = [](std::string name, std::string help, double usual) {
    return ParameterSpec{.name = std::move(name),
                         .type = ValueType::number,
                         .help = std::move(help),
                         .default_value = usual,
                         .min = 1e-9,
                         .max = 1};
  };
  return {
      fraction("split_fraction_test", "The share of each class that is scored.", usual_fraction),
      fraction("reduce_dataset", "Shrinks that share further.", 1),
      {.name = "split_seed",
       .type = ValueType::integer,
       .help = "Picks the samples.",
       .default_value = 1234,
       .min = 0}};
}

ParameterSpec root_parameter(std::string help) {
  return {.name = "dataset_root",
          .type = ValueType::location,
          .help = std::move(help),
          .required = true};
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

std::string fingerprint_of(const Block& prepared_dataset) {
  Hash hash;
  type_of(dataset_types(), prepared_dataset)
      .read(prepared_dataset.parameters, [&](const Sample& sample) {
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
      yolo_dataset(),
      open_images_dataset(),
      coco_dataset(),
      coco_2017_dataset(),
      text_dataset(),
      labelled_text_dataset(),
      shapes_dataset(),
      prompt_dataset(),
      random_dataset("RandomizedClassificationDataset",
                     "Seeded random inputs, with no quality figure."),
      random_dataset("RandomizedImageClassificationDataset", "The same, under another name.")};
  return types;
}

}  // namespace headroom
