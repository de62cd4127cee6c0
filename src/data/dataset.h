#pragma once

#include <functional>
#include <memory>

#include "base/block.h"
#include "base/output_files.h"
#include "base/progress.h"
#include "data/sample.h"

namespace headroom {

// Says what a dataset's samples are, and so which tasks can take them.
struct Content {
  // Messages call the samples this.
  std::string_view name;
  bool has_pictures = false;
  bool has_classes = false;
  // `--dataset` reads samples that are no pictures with this type of dataset.
  std::string_view usual_dataset = {};

  bool operator==(const Content&) const = default;
  static const Content classes, pictures, prompts, sentences, speech, text;
};

inline constexpr Content Content::classes{"pictures with a class each", true, true};
inline constexpr Content Content::pictures{"pictures", true};
inline constexpr Content Content::prompts{"prompts", false, false, "PromptDataset"};
inline constexpr Content Content::sentences{"texts to speak", false, false, "SentenceDataset"};
inline constexpr Content Content::speech{"recordings", false, false, "SpeechDataset"};
inline constexpr Content Content::text{"text", false, false, "TextDataset"};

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
  Content content = Content::classes;
  // A limit takes its first samples, and not some from all over it: a video's frames belong
  // together.
  bool in_sequence = false;
  // `load_sample` gives these inputs for each of its samples. A flow is wired by them.
  std::vector<ValueSpec> values = {{image_value}};
  // A type that stands for another has this in the place of `prepare`. It returns the prepared
  // block that is read.
  std::function<Block(Parameters, Progress&)> resolve = {};
};

const Registry<DatasetType>& dataset_types();

// Makes the block name local files, or takes over what that came to on the host that sent it. The
// block may become one of another type, as an archive that turns out to hold labels does.
void prepare_dataset(Block& dataset, Progress& progress);

// Reads the samples of a prepared dataset in order, until `visit` returns false.
void for_each_sample(const Block& prepared_dataset, const SampleVisitor& visit);
// Returns a hash of the samples' names and labels in their order, and of which have annotations.
std::string fingerprint_of(const Block& prepared_dataset);

DatasetType image_folder_dataset();
DatasetType csv_dataset();
DatasetType pet_dataset();
DatasetType imagenet_dataset();
DatasetType coco_dataset();
DatasetType coco_2017_dataset();
DatasetType shapes_dataset();
DatasetType images_dataset();
DatasetType yolo_dataset();
DatasetType open_images_dataset();
DatasetType depth_dataset();
DatasetType segmentation_dataset();
DatasetType video_dataset();
DatasetType prompt_dataset();
DatasetType sentence_dataset();
DatasetType text_dataset();
DatasetType speech_dataset();

inline constexpr const char* segmentation_dataset_name = "SegmentationDataset";
// This dataset draws its own pictures.
inline constexpr const char* shapes_dataset_name = "RandomizedDetectionSegmentationDataset";

// Returns the parameters that choose the samples to score. `usual_fraction` is the default share.
ParameterSpecs selection_parameters(double usual_fraction);
ParameterSpec root_parameter(std::string help);
// Replaces `dataset_root` by a local folder.
void fetch_root(Parameters& parameters, Progress& progress);

// Prompts are counted from 1. A rendered picture's file has this name.
std::string prompt_name(int64_t number);

// Returns the texts of a prepared dataset, with an empty line between them.
std::string whole_text(const Block& dataset);

// Visits a prepared dataset's pictures, and whatever its reader opens for the list and for the
// annotations. A file may be visited more than once.
void for_each_file(const Block& dataset, const FileVisitor& visit);

// Returns the type of dataset that pictures at `location` are, and the parameter that takes the
// location. It downloads and unpacks nothing, so it goes by the name alone for a URL or an archive.
// Returns nothing for a file whose name tells nothing. `preferred` wins among types that fit.
std::optional<std::pair<std::string, std::string>> guess_dataset(const std::string& location,
                                                                 std::string_view preferred = {});

}  // namespace headroom
