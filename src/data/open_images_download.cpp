#include "data/open_images_download.h"

#include <unistd.h>

#include <deque>
#include <future>

#include "base/environment.h"
#include "base/file_lock.h"
#include "base/resource/archive.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/resource/download.h"

namespace headroom::open_images {
namespace {

constexpr const char* tables_host = "https://storage.googleapis.com/openimages";
constexpr const char* pictures_host = "https://open-images-dataset.s3.amazonaws.com";
constexpr size_t downloads_at_once = 8;

Resource remote(const char* host, const std::string& path) {
  std::string base = environment("HEADROOM_OPEN_IMAGES_MIRROR").value_or(host);
  if (!base.ends_with('/')) base += '/';
  const Resource folder = parse_resource(base);
  if (!folder.is_remote()) throw InputError("HEADROOM_OPEN_IMAGES_MIRROR must be a URL");
  return folder.beside(path);
}

fs::path fetch(const std::string& path, Progress& progress) {
  return fetch_file(remote(tables_host, path), progress);
}

// What decides the folder's content.
Json request_of(const Parameters& parameters) {
  Json request = Json::object();
  for (const char* name :
       {"task", "download_annotations_type", "download_num_bboxes_per_class", "download_seed"}) {
    request[name] = parameters.get<Json>(name);
  }
  const auto classes = parameters.get<std::string>("classes");
  request["classes"] = classes == "coco" || classes == "all" ? classes : sha256_of_file(classes);
  return request;
}

// For each class, the pictures of it whose ids hash lowest. Groups alone do not count.
void keep_sample(Pictures& pictures, const Parameters& parameters) {
  const auto most = parameters.get<size_t>("download_num_bboxes_per_class");
  const auto seed = parameters.get<int64_t>("download_seed");
  std::map<int64_t, std::map<std::string, std::string>> lowest;
  for (const auto& [id, picture] : pictures) {
    const std::string hash = short_hash(fmt::format("{}/{}", seed, id));
    for (const ObjectRow& mark : picture.marks) {
      if (mark.is_group) continue;
      auto& ids = lowest[mark.category];
      ids[hash] = id;
      if (ids.size() > most) ids.erase(std::prev(ids.end()));
    }
  }
  Pictures kept;
  for (const auto& [category, ids] : lowest) {
    for (const auto& [hash, id] : ids) kept.insert(pictures.extract(id));
  }
  pictures = std::move(kept);
}

void download_pictures(const Pictures& pictures, const std::string& part, const fs::path& folder,
                       Progress& progress) {
  make_folders(folder);
  std::deque<std::future<void>> running;
  double done = 0;
  for (const auto& [id, picture] : pictures) {
    progress.update("Downloading Open Images", done++ / static_cast<double>(pictures.size()));
    const std::string name = id + ".jpg";
    if (fs::exists(folder / name)) continue;
    if (running.size() == downloads_at_once) {
      running.front().get();
      running.pop_front();
    }
    const Resource source = remote(pictures_host, fmt::format("{}/{}", part, name));
    running.push_back(std::async(std::launch::async, [source, folder, name] {
      const TemporaryFolder scratch(folder.parent_path());
      Progress silent;
      download(source, scratch.path() / name, silent);
      fs::rename(scratch.path() / name, folder / name);
    }));
  }
  for (auto& one : running) one.get();
}

// They come in an archive for each first digit of the pictures' ids.
void download_masks(const Pictures& pictures, const std::string& part, const fs::path& folder,
                    Progress& progress) {
  make_folders(folder);
  std::map<char, std::set<std::string>> missing;
  for (const auto& [id, picture] : pictures) {
    for (const ObjectRow& mark : picture.marks) {
      if (!fs::exists(folder / mark.mask_file)) missing[id[0]].insert(mark.mask_file);
    }
  }
  for (const auto& [digit, names] : missing) {
    const fs::path archive =
        fetch(fmt::format("v5/{0}-masks/{0}-masks-{1}.zip", part, digit), progress);
    const TemporaryFolder scratch(folder.parent_path());
    extract_archive(archive, scratch.path(), progress);
    for (const std::string& name : names) {
      if (!fs::exists(scratch.path() / name))
        throw MachineError("the download {} lacks the mask {}", archive.string(), name);
      fs::rename(scratch.path() / name, folder / name);
    }
  }
}

}  // namespace

std::string objects_file_name(const std::string& part, bool with_masks) {
  if (with_masks) return part + "-annotations-object-segmentation.csv";
  return (part == "train" ? "oidv6-train" : part) + "-annotations-bbox.csv";
}

std::string labels_file_name(const std::string& part) {
  return part + "-annotations-human-imagelabels-boxable.csv";
}

bool wants_masks(const Parameters& parameters) {
  return parameters.get<std::string>("task") == "instance_segmentation";
}

Classes chosen_classes(const Parameters& parameters, const std::function<Classes()>& all) {
  const auto choice = parameters.get<std::string>("classes");
  if (choice == "all") return all();
  if (choice != "coco") return read_classes(choice);
  Classes common = coco_classes(all());
  if (common.ids.empty())
    throw InputError("the dataset has none of COCO's classes; set classes to all");
  return common;
}

void download_into(const fs::path& root, const Parameters& parameters, Progress& progress) {
  make_folders(root);
  const FileLock lock(root / ".download.lock", FileLock::Kind::exclusive,
                      fmt::format("process {}", getpid()), [&](const std::string& holder) {
                        progress.note(fmt::format("Waiting for {}, which is downloading", holder));
                      });
  if (fs::exists(root / "annotations.csv")) return;

  const auto part = parameters.get<std::string>("download_annotations_type");
  const bool with_masks = wants_masks(parameters);
  const Classes classes = chosen_classes(parameters, [&] {
    return read_classes(fetch(fmt::format("v5/{}", classes_file_name), progress));
  });
  const std::string objects = objects_file_name(part, with_masks);
  const Tables tables = {fetch((objects.starts_with("oidv6") ? "v6/" : "v5/") + objects, progress),
                         fetch("v5/" + labels_file_name(part), progress),
                         fetch(fmt::format("2018_04/{}", hierarchy_file_name), progress)};
  Pictures pictures = read_tables(tables, classes, [](const std::string&) { return true; });
  keep_sample(pictures, parameters);
  if (pictures.empty()) throw InputError("{} has no object of the chosen classes", objects);

  download_pictures(pictures, part, root / "img", progress);
  if (with_masks) download_masks(pictures, part, root / "masks", progress);
  write_atomically(root / "download.json", dump_json(request_of(parameters), 2));
  write_atomically(root / "classnames.csv", classes_table(classes));
  write_atomically(root / "verified.csv", labels_table(pictures, classes));
  write_atomically(root / "annotations.csv", objects_table(pictures, classes, with_masks));
}

void expect_same_download(const fs::path& root, const Parameters& parameters) {
  const fs::path file = root / "download.json";
  if (!fs::exists(file)) return;
  const Json stored = parse_json(read_file(file, mebibyte), file.string());
  const Json request = request_of(parameters);
  for (const auto& [name, value] : request.items()) {
    if (stored.contains(name) && stored.at(name) == value) continue;
    throw InputError(
        "{} was downloaded with another {}, as its download.json says; name another "
        "folder as dataset_root",
        root.string(), name);
  }
}

}  // namespace headroom::open_images
