#include "optimize/examples.h"

#include <cmath>
#include <set>

#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "data/npy.h"
#include "measure/input_provider.h"
#include "measure/sample_files.h"

namespace headroom {
namespace {

using Files = std::vector<fs::path>;
using Batches = std::vector<std::vector<std::string>>;

constexpr size_t usual_count = 256;
// FP16 needs only the order of magnitude of each range.
constexpr size_t probing_count = 8;
constexpr size_t random_count = 8;
constexpr double scored_share = 0.75;

// Spread over all of them, since files come sorted by class.
Files pick(const Files& files, size_t count, size_t group) {
  const size_t groups = files.size() / group;
  count = std::min(count, groups);
  Files picked;
  for (size_t i = 0; i < count * group; ++i)
    picked.push_back(files[(i / group * groups / count * group) + (i % group)]);
  return picked;
}

// By content, since a calibration folder is often a copy of part of the dataset.
void drop_scored(const Selection& selection, Files& files) {
  std::set<uintmax_t> sizes;
  for (const fs::path& file : files) sizes.insert(fs::file_size(file));
  std::set<uintmax_t> scored_sizes;
  std::set<std::string> scored;
  selection.for_each([&](const Sample& sample) {
    if (sample.file.empty()) return true;
    if (const uintmax_t size = fs::file_size(sample.file); sizes.contains(size)) {
      scored_sizes.insert(size);
      scored.insert(sha256_of_file(sample.file));
    }
    return true;
  });
  std::erase_if(files, [&](const fs::path& file) {
    return scored_sizes.contains(fs::file_size(file)) && scored.contains(sha256_of_file(file));
  });
}

bool is_real(const std::optional<Block>& dataset) {
  return dataset && type_of(dataset_types(), *dataset).read && dataset->type != shapes_dataset_name;
}

// Ranges that were found on made-up data clip or drown real data. Random weights have no answers to
// spoil, and can still be timed.
void refuse_made_up_samples(const Block& model_wrapper) {
  if (model_wrapper.parameters.find<bool>("random_weights") == true) return;
  throw InputError(
      "INT8 and FP8 need real samples to calibrate on; name a folder with --calibration, a dataset "
      "with --dataset, or a file for each input with --input");
}

struct Source {
  std::string origin;
  // Images, or else a .npy file for each input of each batch. With none, the feed's own inputs.
  Files files = {};
};

Source find_source(const Job& job, const Feed& feed, const Step& step, Progress& progress) {
  Source source;
  const size_t group = feed.takes_images() ? 1 : std::max<size_t>(1, feed.inputs().size());
  const Selection* selection = feed.selection();
  size_t whole = 0;
  if (const Text location = job.benchmark.find<std::string>("calibration")) {
    const Resource resource = parse_resource(*location);
    source = {resource.display,
              list_samples(fetch_folder(resource, progress), feed.takes_images())};
    if (source.files.empty() || source.files.size() % group != 0) {
      throw InputError("{} should hold {} to calibrate on", resource.display,
                       feed.takes_images()
                           ? "images"
                           : "a .npy file for each input of each batch, or with --preset images,");
    }
    whole = source.files.size() / group;
    if (selection != nullptr && step.calibrates()) drop_scored(*selection, source.files);
  } else if (selection != nullptr) {
    source.origin = "the dataset's samples that are not scored";
    whole = selection->dataset_count();
    selection->for_each(
        [&](const Sample& sample) {
          source.files.push_back(sample.decode ? fs::path() : sample.file);
          return true;
        },
        step.calibrates() ? Selection::Part::rest : Selection::Part::scored);
    if (std::ranges::count(source.files, fs::path()) > 0) {
      if (step.calibrates() && job.dataset->type != shapes_dataset_name)
        throw InputError("{} has no files to calibrate on; name pictures with --calibration",
                         job.dataset->type);
      if (step.calibrates()) refuse_made_up_samples(job.model_wrapper);
      return {step.calibrates() ? random_samples : feed.source()};
    }
  } else {
    if (step.calibrates() && feed.has_random_values()) refuse_made_up_samples(job.model_wrapper);
    return {feed.source()};
  }
  if (source.files.empty())
    throw InputError("every sample to calibrate on is also scored; name others with --calibration");
  size_t count = step.calibrates() ? usual_count : probing_count;
  if (const Number share = step.parameters.find_if_declared<double>("dataset_percentage");
      share && step.calibrates())
    count = static_cast<size_t>(std::ceil(*share * static_cast<double>(whole)));
  source.files = pick(source.files, count, group);
  return source;
}

// Returns the dataset's samples among the source's files, if the task needs their annotations.
std::map<fs::path, Sample> annotated_samples(const Source& source, const Feed& feed) {
  std::map<fs::path, Sample> samples;
  if (feed.task() == nullptr || !feed.task()->crops_by_annotations()) return samples;
  const std::set<fs::path> wanted(source.files.begin(), source.files.end());
  for (const auto part : {Selection::Part::scored, Selection::Part::rest}) {
    feed.selection()->for_each(
        [&](const Sample& sample) {
          if (sample.truth && wanted.contains(sample.file)) samples.emplace(sample.file, sample);
          return true;
        },
        part);
  }
  return samples;
}

Batches write_batches(const Source& source, const Feed& feed, const fs::path& folder) {
  Batches batches;
  const std::map<fs::path, Sample> annotated = annotated_samples(source, feed);
  const auto add = [&](const std::vector<Tensor>& tensors) {
    throw_if_interrupted();
    auto& names = batches.emplace_back();
    for (const Tensor& tensor : tensors) {
      names.push_back(folder / fmt::format("sample-{}.{}.npy", batches.size(), names.size()));
      save_npy(names.back(), tensor);
    }
  };
  for (size_t i = 0; source.files.empty() && i < feed.variation_count(random_count); ++i)
    add(feed.variation(i));
  const size_t group = feed.takes_images() ? feed.batch() : feed.inputs().size();
  for (size_t at = 0; at < source.files.size(); at += group) {
    const auto files =
        std::span(source.files).subspan(at, std::min(group, source.files.size() - at));
    if (!feed.takes_images()) {
      std::ranges::for_each(load_batches(files, feed.inputs(), usual_count), add);
      continue;
    }
    std::vector<LoadedSample> images;
    for (const fs::path& file : files)
      images.push_back(
          load_sample(annotated.contains(file) ? annotated.at(file) : Sample{.file = file}));
    const Tensor input = feed.inputs()[0].copy_as(feed.inputs()[0].type);
    feed.preprocess(images, input);
    add({input});
  }
  return batches;
}

}  // namespace

Examples make_examples(const Job& job, const std::vector<TensorSpec>& declared, const Step& step,
                       Progress& progress) {
  struct Owner {
    Job job;
    Feed feed{job};
  };
  const std::shared_ptr<Owner> owner(new Owner{job});
  Feed& feed = owner->feed;
  feed.fit(declared);
  Examples examples{declared, {}, feed.batch()};
  for (const Tensor& input : feed.inputs()) examples.shapes.push_back(input.shape);
  if (!step.takes_samples()) return examples;

  const Source source = find_source(job, feed, step, progress);
  examples.origin = source.origin;
  examples.count = source.files.empty()
                       ? feed.variation_count(random_count)
                       : source.files.size() / (feed.takes_images() ? 1 : declared.size());
  std::string identity = feed.describe_preprocessing();
  for (const fs::path& file : source.files) identity += sha256_of_file(file);
  for (size_t i = 0; source.files.empty() && i < feed.inputs().size(); ++i)
    identity += sha256(feed.inputs()[i].bytes());
  for (const auto& [file, sample] : annotated_samples(source, feed)) {
    const Tensor crop = feed.inputs()[0].copy_as(feed.inputs()[0].type);
    feed.task()->preprocess(load_sample(sample), crop, 0);
    identity += sha256(crop.bytes());
  }
  examples.identity = short_hash(identity);
  examples.write = [owner, source](const fs::path& folder) {
    return write_batches(source, owner->feed, folder);
  };
  return examples;
}

std::optional<Shape> varying_size(const Job& job, const std::vector<TensorSpec>& declared) {
  if (!job.model_wrapper.parameters.find_if_declared<Json>("resize_mode") || declared.empty())
    return {};
  Job one = job;
  one.batch = {};
  Feed feed(one);
  feed.fit(declared);
  if (feed.task() == nullptr || !feed.task()->varies_shape()) return {};
  const Shape& shape = feed.inputs()[0].shape;
  return shape[1] <= 3 ? Shape{shape[2], shape[3]} : Shape{shape[1], shape[2]};
}

void check_calibration_source(const Block& model_wrapper, const std::optional<Block>& dataset,
                              const Parameters& benchmark) {
  if (!is_real(dataset) && !benchmark.has("calibration") && benchmark.get<Json>("input").empty())
    refuse_made_up_samples(model_wrapper);
}

void hold_out_calibration(std::optional<Block>& dataset, const Parameters& benchmark,
                          Progress& progress) {
  if (!is_real(dataset) || benchmark.has("calibration")) return;
  Parameters& split = dataset->parameters;
  if (split.get<double>("split_fraction_test") * split.get<double>("reduce_dataset") < 1) return;
  split.set("split_fraction_test", scored_share);
  progress.note(
      "A quarter of the dataset is set aside for calibration, and not scored. To score all of it, "
      "name other samples with --calibration.");
}

}  // namespace headroom
