#pragma once

#include <functional>
#include <memory>

#include "core/block.h"
#include "core/progress.h"

namespace headroom {

struct Sample {
  std::string name;  // As the dataset lists it.
  fs::path file;
  std::string label;       // A class's name or number, as the dataset gives it.
  std::string label_name;  // For people, if the label is a number and the dataset has a name too.
};

// Returns whether to go on.
using SampleVisitor = std::function<bool(const Sample&)>;

// A dataset is a function that reads its samples one at a time, always in the same order, so that
// memory does not grow with their number.
using SampleReader = std::function<void(const Parameters&, const SampleVisitor&)>;

struct DatasetType : BlockType {
  // Empty for random data, which has no samples to score.
  SampleReader read;
  // Makes the parameters name local files, downloading if it must.
  std::function<void(Parameters&, Progress&)> prepare;
};

const Registry<DatasetType>& dataset_types();

DatasetType image_folder_dataset();
DatasetType csv_dataset();
DatasetType pet_dataset();
DatasetType imagenet_dataset();

// What every dataset of samples takes. Kenning's score a fifth of theirs unless told otherwise.
ParameterSpecs selection_parameters(double usual_fraction);
ParameterSpec root_parameter(std::string help);
// Replaces `dataset_root` by a local folder.
void fetch_root(Parameters& parameters, Progress& progress);

}  // namespace headroom
