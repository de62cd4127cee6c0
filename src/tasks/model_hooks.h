// A type of task says here what is special about its models' files. Every entry may be left empty,
// and then the model is one file or one module, which Headroom finds in the usual way.
#pragma once

#include <functional>

#include "base/progress.h"
#include "model/source/model_files.h"
#include "model/source/model_folder.h"
#include "tasks/model_setup.h"

namespace headroom {

struct Record;

class Catalog;

// Tells where the config.json of timm or transformers says how a model is fed and what its classes
// are. In a repository or a folder it always does, unless it is `ignored`.
enum class HubConfig { ignored, beside_exports, beside_any_file };

// Names the file with what a reference model gave, which a worker writes or scores against.
struct ReferenceFile {
  std::string path;
  // This describes the reference model for a report.
  std::string model = {};
  bool is_to_write = false;
};

// Runs a model in a worker, which writes the given ReferenceFile. It throws if that fails.
using RunReference = std::function<void(const ModelSetup&, const FetchedModel&, const fs::path&)>;
// Copies a model to another machine, and returns its path there.
using SendModel = std::function<fs::path(FetchedModel)>;

// A task says with this that a model is one of its own.
struct Recognition {
  std::string preset;
  // This completes "NAME is ...", as "an image classifier" does.
  std::string summary;
  // These parameters of the preset decide which graphs there are and how they are built, as
  // `architecture` does. Those that the user set stand above them. All that can wait until the
  // model is fetched belongs in `adopt_metadata`, which also serves a user who names the preset.
  Json parameters = Json::object();
};

// Another model may score this one's outputs, as a recognizer does speech. Its dataset is the file
// `judged_list`, which the scorer writes last.
struct Judge {
  std::string model;
  // The user asked for it, so its failure is the run's.
  bool is_named = false;
  // Its preset gets those of these that it declares.
  Json parameters = Json::object();
};
inline constexpr const char* judged_list = "outputs.jsonl";

struct ModelHooks {
  // Claims a model that was named with no preset. The tasks are asked in the order of
  // `task_types`, and the first claim stands. It reads small files, and never runs Python.
  std::function<std::optional<Recognition>(const ModelFolder&)> recognize = {};
  // Refuses settings that contradict each other or would have no effect. It touches no file.
  std::function<void(const ModelSetup&)> check_settings = {};
  // Returns what `check` has to say of the model, in the place of trying it. It downloads nothing.
  std::function<Texts(const ModelSetup&)> check_files = {};
  // Brings the model onto this machine.
  std::function<FetchedModel(const ModelSetup&, Progress&)> fetch = {};
  // Tells whether the model only runs as an ONNX export, which is the original from then on.
  // `export_module` makes that. Without it, the family of the model's `architecture` does.
  std::function<bool(const ModelSetup&)> needs_export = {};
  std::function<FetchedModel(const FetchedModel&, const Block& wrapper, Progress&)> export_module =
      {};

  // Fills those of the wrapper's parameters that the user left unset, from the original's files.
  // After it, the parameters must hold all that the pipeline needs, with each file in a `location`:
  // they alone go to a target, and are stored with an optimized model.
  std::function<void(const FetchedModel&, ModelSetup&, Progress&)> adopt_metadata = {};
  // Provides what else the pipeline needs on the machine that runs it, and names that in these
  // parameters, which are a job's.
  std::function<void(Parameters& wrapper, Progress&)> prepare = {};
  std::function<std::optional<Judge>(const ModelSetup&, Progress&)> judge = {};
  HubConfig hub_config = HubConfig::ignored;
  // The task or its exporter reads files of these names with the model. Those that a repository
  // has are downloaded with the weights. A `*` stands for the model's stem.
  Texts companions = {};
  // These parameters name further models, which the hooks fetch. Any other location is a plain
  // file, which is downloaded and sent to a target for the task.
  Texts model_parameters = {};

  // If no optimizer takes the task's models, `tune` refuses them with this.
  Text why_untunable = {};
  // Such a model may get its precision as it is fetched, from this parameter of its wrapper.
  Text precision_parameter = {};
  // Settles what the scenario leaves open, once it has been read and checked.
  std::function<void(ModelSetup&)> settle = {};

  // Has a reference model run first, if the model is to be scored against one.
  std::function<std::optional<ReferenceFile>(const ModelSetup&, const FetchedModel&,
                                             const RunReference&, Progress&)>
      make_reference = {};
  // Adds to a Record what the worker cannot know.
  std::function<void(const ModelSetup&, const FetchedModel&, Record&)> complete_record = {};
  // Returns what `explain` says of a model that the task claims. An empty platform stands for
  // this machine's CPU.
  std::function<Record(const std::string& location, const Text& platform, const Catalog&,
                       Progress&)>
      estimate = {};
  // If this is set, a target opens the model itself, since only it can tell whether the model fits.
  // The hook sends the files, and points the setup at the copies.
  std::function<void(ModelSetup&, const SendModel&, Progress&)> send_to_target = {};
};

}  // namespace headroom
