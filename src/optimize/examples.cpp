#include "optimize/examples.h"

#include <cmath>
#include <set>

#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "data/made_up.h"
#include "data/npy.h"
#include "measure/check_pass.h"
#include "measure/evaluation.h"
#include "measure/input_provider.h"
#include "measure/sample_files.h"
#include "runtime/sequence_lengths.h"

namespace headroom {
namespace {

using Files = std::vector<fs::path>;
using Samples = std::vector<Sample>;
using Batches = std::vector<Texts>;

constexpr size_t usual_count = 256;
// Each of these runs the graphs before the one that is calibrated too, and may call that one often.
constexpr size_t usual_side_count = 64;
constexpr int64_t side_calls_per_batch = 2;
// FP16 needs only the order of magnitude of each range.
constexpr size_t probing_count = 8;
constexpr size_t random_count = 8;
constexpr double scored_share = 0.75;

// The picks are spread over all of the items, since those come sorted by class.
template <typename Item>
void pick(std::vector<Item>& items, size_t count, size_t group = 1) {
  const size_t groups = items.size() / group;
  count = std::min(count, groups);
  std::vector<Item> picked;
  for (size_t i = 0; i < count * group; ++i)
    picked.push_back(items[(i / group * groups / count * group) + (i % group)]);
  items = std::move(picked);
}

// Files are told by content, since a calibration folder is often a copy of part of the dataset.
void drop_scored(const Selection& selection, Files& files) {
  std::set<uintmax_t> sizes;
  for (const fs::path& file : files) sizes.insert(fs::file_size(file));
  std::set<uintmax_t> scored_sizes;
  std::set<std::string> scored;
  selection.for_each(
      [&](const Sample& sample) {
        if (sample.file.empty()) return true;
        if (const uintmax_t size = fs::file_size(sample.file); sizes.contains(size)) {
          scored_sizes.insert(size);
          scored.insert(sha256_of_file(sample.file));
        }
        return true;
      },
      Selection::Part::held_out);
  std::erase_if(files, [&](const fs::path& file) {
    return scored_sizes.contains(fs::file_size(file)) && scored.contains(sha256_of_file(file));
  });
}

// Ranges that were found on made-up data clip or drown real data. Random weights have no answers to
// spoil, and can still be timed.
void refuse_made_up_samples(const Block& model_wrapper) {
  if (model_wrapper.parameters.find<bool>("random_weights") == true) return;
  throw InputError(
      "INT8, FP8 and NVFP4 need real samples to calibrate on; name some with --calibration, a "
      "dataset "
      "with --dataset, or a file for each input with --input");
}

// With neither samples nor files, the examples are the inputs that would be timed.
struct Source {
  std::string origin;
  // These are from the dataset.
  Samples samples = {};
  // These are pictures if the pipeline takes samples, and else a .npy file for each input of each
  // batch.
  Files files = {};
  // If this is set, the samples are from it, and not from the job's own dataset.
  std::optional<Block> dataset = {};

  bool is_empty() const { return samples.empty() && files.empty(); }
};

// Returns the dataset's samples, less those that `scored` has too.
Samples unscored_samples(const Block& dataset, const Selection* scored) {
  const auto identity_of = [](const Sample& sample) {
    return sha256(texts_of(sample) + (sample.file.empty() ? "" : sha256_of_file(sample.file)));
  };
  std::set<std::string> taken;
  if (scored != nullptr) {
    scored->for_each(
        [&](const Sample& sample) {
          taken.insert(identity_of(sample));
          return true;
        },
        Selection::Part::held_out);
  }
  Samples samples;
  for_each_sample(dataset, [&](const Sample& sample) {
    if (taken.empty() || !taken.contains(identity_of(sample))) samples.push_back(sample);
    return true;
  });
  return samples;
}

Source find_source(const Job& job, const InputProvider& provider, const Step& step, bool is_side,
                   Progress& progress) {
  Source source;
  const bool takes_images = provider.takes_samples() && provider.signature().takes(image_value);
  const size_t group = takes_images ? 1 : std::max<size_t>(1, provider.inputs().size());
  const Selection* selection = provider.selection();
  size_t whole = 0;
  const Text location = job.benchmark.find<std::string>("calibration");
  const auto dataset = location && provider.takes_samples()
                           ? calibration_dataset(job.model_wrapper, *location, progress)
                           : std::nullopt;
  if (dataset) {
    source = {parse_resource(*location).display,
              unscored_samples(*dataset, step.calibrates() ? selection : nullptr),
              {},
              dataset};
    whole = source.samples.size();
  } else if (location) {
    const Resource resource = parse_resource(*location);
    source = {resource.display, {}, list_samples(fetch_folder(resource, progress), takes_images)};
    if (source.files.empty() || source.files.size() % group != 0) {
      throw InputError("{} should hold {} to calibrate on", resource.display,
                       takes_images
                           ? "images"
                           : "a .npy file for each input of each batch, or with --preset images,");
    }
    whole = source.files.size() / group;
    if (selection != nullptr && step.calibrates()) drop_scored(*selection, source.files);
  } else if (selection != nullptr) {
    source.origin = "the dataset's samples that are not scored";
    whole = selection->dataset_count();
    const bool is_invented = is_made_up(selection->dataset());
    bool has_frames = false;
    selection->for_each(
        [&](const Sample& sample) {
          has_frames = is_invented || bool(sample.decode);
          source.samples.push_back(sample);
          return !has_frames || source.samples.size() < probing_count;
        },
        step.calibrates() ? Selection::Part::rest : Selection::Part::held_out);
    if (has_frames) {
      if (step.calibrates() && !is_invented)
        throw InputError("{} has no files to calibrate on; name pictures with --calibration",
                         job.dataset->type);
      if (step.calibrates()) refuse_made_up_samples(job.model_wrapper);
      // Only a pipeline makes the inputs of the other graphs, so it runs on the first frames.
      return {step.calibrates() ? random_samples : provider.source(),
              is_side ? source.samples : Samples()};
    }
  } else {
    if (step.calibrates() && provider.has_random_values())
      refuse_made_up_samples(job.model_wrapper);
    return {provider.source()};
  }
  if (source.is_empty())
    throw InputError("every sample to calibrate on is also scored; name others with --calibration");
  size_t count = !step.calibrates() ? probing_count : is_side ? usual_side_count : usual_count;
  if (const Number share = step.parameters.find_if_declared<double>("dataset_percentage");
      share && step.calibrates())
    count = static_cast<size_t>(std::ceil(*share * static_cast<double>(whole)));
  pick(source.samples, count);
  pick(source.files, count, group);
  return source;
}

// Returns text that changes whenever the examples would, and takes no run of the model.
std::string identify(const Job& job, const InputProvider& provider, const Source& source,
                     const std::string& graph) {
  std::string identity =
      provider.takes_samples() ? provider.pipeline()->describe_preprocessing() : "";
  for (const fs::path& file : source.files) identity += sha256_of_file(file);
  for (size_t i = 0; source.is_empty() && i < provider.inputs().size(); ++i)
    identity += sha256(provider.inputs()[i].bytes());
  const bool is_derived = graph != main_graph || provider.signature().crops_per_batch;
  for (const Sample& sample : source.samples) {
    identity += sample.file.empty() ? sample.name : sha256_of_file(sample.file);
    identity += sha256(texts_of(sample));
    if (!is_derived || !sample.truth) continue;
    const Size size = load_sample(sample).inputs.get<SharedImage>(image_value).size();
    for (const Annotation& one : sample.truth(size).objects) {
      const auto marks = count_if(one.keypoints, [](auto point) { return point.score > 0; });
      identity += dump_json(
          {one.label, one.crowd, marks, one.box.x, one.box.y, one.box.width, one.box.height});
    }
  }
  if (!is_derived) return identity;
  // Crops and another graph's outputs also depend on the rest of the model.
  for (const Json& value : job.model_wrapper.parameters.json()) {
    std::error_code is_no_path;
    const bool is_file =
        value.is_string() && fs::is_regular_file(value.get<std::string>(), is_no_path);
    identity += is_file ? sha256_of_file(value.get<std::string>()) : dump_json(value);
  }
  for (const auto& [name, other] : job.model) {
    if (name != graph && fs::is_regular_file(other.file)) identity += sha256_of_file(other.file);
  }
  return identity;
}

Batches save_tensors(const InputProvider& provider, const Files& files, const fs::path& folder) {
  Batches batches;
  const auto add = [&](const Tensors& tensors) {
    throw_if_interrupted();
    auto& names = batches.emplace_back();
    for (const Tensor& tensor : tensors) {
      names.push_back(folder / fmt::format("sample-{}.{}.npy", batches.size(), names.size()));
      save_npy(names.back(), tensor);
    }
  };
  for (size_t i = 0; files.empty() && i < provider.variation_count(random_count); ++i)
    add(provider.variation(i));
  const size_t group = provider.inputs().size();
  for (size_t at = 0; at < files.size(); at += group) {
    std::ranges::for_each(
        load_batches(std::span(files).subspan(at, group), provider.inputs(), usual_count), add);
  }
  return batches;
}

}  // namespace

Examples make_examples(const Job& job, const std::vector<TensorSpec>& declared, const Step& step,
                       Progress& progress, const std::optional<SideGraph>& side) {
  struct Owner {
    Job job;
    InputProvider provider{job};
  };
  const std::shared_ptr<Owner> own(new Owner{job});
  own->provider.fit(declared);
  Examples examples{declared, {}, own->provider.batch()};
  for (const Tensor& input : own->provider.inputs()) examples.shapes.push_back(input.shape);
  examples.named = own->provider.fed();
  examples.axes = own->provider.axes();
  if (own->provider.has_open_length())
    examples.longest_length = own->provider.pipeline()->longest_length();
  // A result that keeps the axis open serves every length, so none of them is to decide its key.
  for (size_t i = 0; i < declared.size() && !step.fixes_shapes(); ++i) {
    if (own->provider.signature().takes_sequences && declared[i].shape &&
        declared[i].shape->back() < 0)
      examples.shapes[i].back() =
          std::min(usual_sequence_length, own->provider.pipeline()->longest_length());
  }
  if (!step.takes_samples() || (step.quantizes() && !step.calibrates())) return examples;

  const auto model = side ? std::shared_ptr<Owner>(new Owner{side->model}) : own;
  if (side) model->provider.fit(side->main_inputs);
  const std::string graph = side ? side->name : main_graph;
  const InputProvider& provider = model->provider;
  const Source source = find_source(model->job, provider, step, side.has_value(), progress);
  examples.origin = source.origin;
  examples.identity = short_hash(identify(model->job, provider, source, graph));
  const bool has_pictures = provider.takes_samples() && provider.signature().takes(image_value);
  if (source.samples.empty() && (source.files.empty() || !has_pictures)) {
    examples.count = source.files.empty() ? own->provider.variation_count(random_count)
                                          : source.files.size() / declared.size();
    examples.write = [own, files = source.files](const fs::path& folder) {
      return save_tensors(own->provider, files, folder);
    };
    return examples;
  }
  CalibrationRequest request{graph, declared, {}, {source.files.begin(), source.files.end()}};
  for (const Sample& sample : source.samples) request.names.push_back(sample.name);
  if (side) request.calls_per_batch = side_calls_per_batch;
  examples.count = request.names.size() + request.files.size();
  Job sampling = model->job;
  if (source.dataset) sampling.dataset = source.dataset;
  examples.write = [own, model, sampling, request, &progress,
                    calibrates = step.calibrates()](const fs::path& folder) {
    const Batches batches = record_graph_inputs(sampling, request, folder, progress);
    if (batches.empty() && calibrates)
      throw InputError("{} the samples to calibrate on; name others with --calibration",
                       own == model ? "the model finds nothing to crop in" : "it does not run on");
    return batches.empty() ? save_tensors(own->provider, {}, folder) : batches;
  };
  return examples;
}

std::vector<std::vector<Shape>> swept_shapes(Job job, const Examples& examples,
                                             const Shape& batches) {
  const auto points = sweep_over(examples.axes, job.benchmark.get<GivenShapes>("shape"));
  std::vector<std::vector<Shape>> swept;
  for (size_t i = 0; i < std::max<size_t>(1, batches.size()); ++i) {
    if (!batches.empty()) job.batch = batches[i];
    for (const GivenShapes& shapes : points) {
      job.benchmark.set("shape", shapes);
      InputProvider provider(job);
      provider.fit(examples.declared);
      swept.push_back(collect(provider.inputs(), &Tensor::shape));
    }
  }
  return swept;
}

Count longest_sequence(const Job& job, const std::vector<TensorSpec>& declared, bool is_served) {
  if (!signature_of(job.model_wrapper).takes_sequences) return {};
  InputProvider provider(job);
  provider.fit(declared);
  if (!provider.has_open_length()) return {};
  const Pipeline& pipeline = *provider.pipeline();
  if (is_served || provider.selection() == nullptr) return pipeline.longest_length();
  int64_t longest = 1;
  provider.selection()->for_each([&](const Sample& sample) {
    longest = std::max(longest, pipeline.length_of(load_sample(sample)));
    return longest < pipeline.longest_length();
  });
  return padded_length(longest, provider.batch(), pipeline.longest_length());
}

void check_calibration_source(const Block& model_wrapper, const std::optional<Block>& dataset,
                              const Parameters& benchmark) {
  if (!has_real_samples(dataset) && !benchmark.has("calibration") &&
      benchmark.get<Json>("input").empty())
    refuse_made_up_samples(model_wrapper);
}

void hold_out_calibration(std::optional<Block>& dataset, const Parameters& benchmark,
                          Progress& progress) {
  if (!has_real_samples(dataset) || benchmark.has("calibration")) return;
  Parameters& split = dataset->parameters;
  if (split.get<double>("split_fraction_test") * split.get<double>("reduce_dataset") < 1) return;
  split.set("split_fraction_test", scored_share);
  progress.note(
      "A quarter of the dataset is set aside for calibration, and not scored. To score all of it, "
      "name other samples with --calibration.");
}

}  // namespace headroom
