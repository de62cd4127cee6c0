// The Oxford-IIIT Pet dataset.
#include "base/resource/archive.h"
#include "base/resource/cache.h"
#include "base/text.h"
#include "data/dataset.h"

namespace headroom {
namespace {

// Each line reads: image, breed from 1, species (1 cat, 2 dog), breed within the species.
void read_pets(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  const fs::path list = root / "annotations/list.txt";
  const bool by_species = parameters.get<std::string>("classify_by") == "species";
  std::ifstream stream = open_stream(list);
  std::string line;
  for (int64_t number = 1; std::getline(stream, line); ++number) {
    const auto fields = words(without_bom(line));
    if (fields.empty() || fields[0].starts_with('#')) continue;
    const auto label =
        fields.size() >= 3 ? parse_integer(fields[by_species ? 2 : 1]) : std::nullopt;
    if (!label || *label < 1 || (by_species && *label > 2)) {
      throw InputError("{}:{}: expected an image's name, its breed and its species", list.string(),
                       number);
    }
    const std::string species = *label == 1 ? "cat" : "dog";
    const std::string name = by_species ? species : fields[0].substr(0, fields[0].rfind('_'));
    const std::string file = fields[0] + ".jpg";
    if (!visit({file, root / "images" / file, std::to_string(*label - 1), name})) return;
  }
}

// Adds the parts that are missing, each whole or not at all, and removes nothing.
void download_into(const fs::path& root, Progress& progress) {
  for (const std::string part : {"images", "annotations"}) {
    if (fs::exists(root / part)) continue;
    const fs::path archive =
        fetch_file(parse_resource("kenning:///datasets/pet_dataset/" + part + ".tar.gz"), progress);
    make_folders(root);
    const TemporaryFolder scratch(root);
    extract_archive(archive, scratch.path(), progress);
    std::error_code error;
    fs::rename(scratch.path() / part, root / part, error);
    // Another process may have got there first.
    if (!fs::exists(root / part))
      throw InputError("{} holds no folder named {}", archive.string(), part);
  }
}

void prepare_pets(Parameters& parameters, Progress& progress) {
  const Resource root = parse_resource(parameters.get<std::string>("dataset_root"));
  if (parameters.get<bool>("download_dataset") && !root.is_remote() &&
      !fs::is_regular_file(root.path)) {
    download_into(root.path, progress);
  }
  fetch_root(parameters, progress);
}

}  // namespace

DatasetType pet_dataset() {
  const ParameterSpecs own = {root_parameter("The folder with images/ and annotations/list.txt."),
                              {"classify_by", ValueType::text,
                               "Whether the classes are the 37 breeds, or just cat and dog.",
                               "breeds", one_of({"breeds", "species"})},
                              {"download_dataset", ValueType::boolean,
                               "Fetch it into dataset_root if it is not there.", true}};
  return {{"PetDataset", "The Oxford-IIIT Pet dataset.", own + selection_parameters(0.2)},
          read_pets,
          prepare_pets};
}

}  // namespace headroom
