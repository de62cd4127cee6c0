#include "data/folders.h"

#include <set>

#include "base/resource/archive.h"
#include "base/resource/cache.h"
#include "base/text.h"
#include "base/unicode.h"

namespace headroom {
namespace {

constexpr int max_folder_depth = 32;
constexpr size_t names_at_a_time = 50'000;
constexpr size_t max_lines_bytes = 256 * mebibyte;

bool walk_files(const fs::path& folder, int depth, const PathVisitor& visit) {
  if (depth > max_folder_depth)
    throw InputError("{} nests deeper than {} folders", folder.string(), max_folder_depth);
  return for_each_sorted(folder, [&](const fs::path& entry) {
    return fs::is_directory(entry) ? walk_files(entry, depth + 1, visit) : visit(entry);
  });
}

}  // namespace

bool is_system_file(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

bool for_each_sorted(const fs::path& folder, const PathVisitor& visit) {
  std::string last;
  while (true) {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder)) {
      std::string name = entry.path().filename();
      if (name <= last || is_system_file(name)) continue;
      names.insert(std::move(name));
      if (names.size() > names_at_a_time) names.erase(std::prev(names.end()));
    }
    for (const std::string& name : names) {
      if (!visit(folder / name)) return false;
    }
    if (names.size() < names_at_a_time) return true;
    last = *names.rbegin();
  }
}

bool for_each_file_under(const fs::path& folder, const PathVisitor& visit) {
  return walk_files(folder, 0, visit);
}

bool for_each_picture(const fs::path& folder, const PathVisitor& visit) {
  return walk_files(
      folder, 0, [&](const fs::path& file) { return !has_image_extension(file) || visit(file); });
}

std::vector<fs::path> files_under(const fs::path& folder, const PathVisitor& is_wanted) {
  constexpr size_t most = 2'000'000;
  std::vector<fs::path> files;
  walk_files(folder, 0, [&](const fs::path& file) {
    if (is_wanted(file) && fs::is_regular_file(file)) files.push_back(file);
    if (files.size() > most) throw InputError("{} has over {} samples", folder.string(), most);
    return true;
  });
  return files;
}

fs::path path_from(const fs::path& folder, const fs::path& name) {
  if (name.is_absolute() && !contains(name, host_root_name)) {
    for (fs::path root = folder; root.has_relative_path(); root = root.parent_path()) {
      if (root.filename() == host_root_name) return root / name.relative_path();
    }
  }
  return folder / name;
}

fs::path first_of(const fs::path& folder, const Texts& names) {
  for (const std::string& name : names) {
    if (fs::path path = path_from(folder, name); fs::exists(path)) return path;
  }
  return {};
}

fs::path inside_only_folder(const fs::path& folder) {
  auto entries = entries_of(folder);
  std::erase_if(entries, [](const fs::path& entry) { return is_system_file(entry.filename()); });
  return entries.size() == 1 && fs::is_directory(entries[0]) ? entries[0] : folder;
}

fs::path fetch_root_or_file(Parameters& parameters, Progress& progress) {
  const Resource resource = parse_resource(parameters.get<std::string>("dataset_root"));
  const bool is_archive = has_archive_extension(resource.file_name());
  fs::path root = is_archive || resource.is_repository() ? fetch_folder(resource, progress)
                                                         : fetch_file(resource, progress);
  if (is_archive) root = inside_only_folder(root);
  parameters.set("dataset_root", root);
  return root;
}

Block dataset_at(const DatasetType& type, const fs::path& folder) {
  return block_with(type, Parameters(Json{{"dataset_root", folder}}));
}

Sample picture_sample(const fs::path& root, const fs::path& file) {
  const fs::path name = file.lexically_relative(root);
  const std::string id = fs::path(name).replace_extension();
  const bool is_number = id.find_first_not_of("0123456789") == std::string::npos;
  const auto number = is_number ? parse_integer(id) : std::nullopt;
  return {.name = name, .file = file, .image_id = number ? Json(*number) : Json(id)};
}

Texts lines_of(std::string_view text, const std::string& origin) {
  if (text.find('\0') != std::string_view::npos)
    throw InputError("{} is not UTF-8 text; save it as that", origin);
  Texts lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    // On every line, since files that were joined each bring their mark.
    lines.emplace_back(trim(without_bom(text.substr(0, end))));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  return lines;
}

Texts load_lines(const fs::path& file) { return lines_of(read_file(file, max_lines_bytes), file); }

fs::path listed_path(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return text;
}

Texts read_text_lines(const fs::path& file, size_t max_bytes) {
  const std::string bytes = read_file(file, max_bytes);
  const std::string_view content = without_bom(bytes);
  Texts lines = split(content, contains(content, "\n") ? '\n' : '\r');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].ends_with('\r')) lines[i].pop_back();
    if (!is_utf8(lines[i]) || lines[i].find('\0') != std::string::npos)
      throw InputError("{}:{}: this is not UTF-8; save the file as that", file.string(), i + 1);
  }
  return lines;
}

}  // namespace headroom
