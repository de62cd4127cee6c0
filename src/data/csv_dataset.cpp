// A table of files and their labels.
#include "base/resource/cache.h"
#include "base/text.h"
#include "data/csv_reader.h"
#include "data/folders.h"
#include "media/image/image.h"

namespace headroom {
namespace {

using Cells = Texts;

struct Layout {
  char separator = ',';
  int rows_to_skip = 0;
  size_t file = 0;
  size_t label = 1;
  std::optional<size_t> name = {};
  Cells header = {};
};

std::optional<Layout> try_separator(const Parameters& parameters, char separator) {
  const auto file_column = parameters.find<std::string>("file_column");
  const auto label_column = parameters.find<std::string>("label_column");
  CsvReader reader(parameters.get<std::string>("labels"), separator);
  Cells row;
  for (int index = 0; index < max_rows_before_header && reader.next(row); ++index) {
    const auto file = find_column(
        row, file_column,
        {"file", "filename", "filepath", "path", "image", "imagepath", "imagename", "img"});
    const auto label =
        find_column(row, label_column,
                    {"label", "labels", "classid", "class", "category", "target", "classname"});
    // Any sentence could pass for a header if spaces were to separate its cells.
    if (file && label && separator != ' ')
      return Layout{
          separator, index + 1, *file, *label, find_column(row, {}, {"name", "classname"}), row};
    // With no header, more than two columns would leave the label to a guess.
    if (row.size() >= 2 && has_image_extension(row[0])) {
      if (row.size() == 2 && !file_column && !label_column) return Layout{separator, index};
      break;
    }
  }
  return {};
}

std::optional<Layout> try_separators(const Parameters& parameters) {
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    if (auto layout = try_separator(parameters, separator)) return layout;
  }
  return {};
}

Layout find_layout(const Parameters& parameters) {
  if (const auto layout = try_separators(parameters)) return *layout;
  throw InputError(
      "{} has no header with the columns '{}' and '{}'; name yours with file_column and "
      "label_column",
      parameters.get<std::string>("labels"),
      parameters.find<std::string>("file_column").value_or("file"),
      parameters.find<std::string>("label_column").value_or("label"));
}

void read_csv(const Parameters& parameters, const SampleVisitor& visit) {
  const Layout layout = find_layout(parameters);
  const fs::path root = parameters.get<std::string>("dataset_root");
  CsvReader reader(parameters.get<std::string>("labels"), layout.separator);
  Cells row;
  for (int skipped = 0; skipped < layout.rows_to_skip; ++skipped) reader.next(row);
  while (reader.next(row)) {
    const auto cell = [&](size_t column) { return column < row.size() ? row[column] : ""; };
    std::string name = cell(layout.file);
    const bool is_comment = row[0].starts_with('#') && !has_image_extension(name);
    if (is_comment || row == layout.header) continue;
    if (name.empty() || cell(layout.label).empty()) {
      throw InputError("{}: the row has no {}", reader.where(), name.empty() ? "file" : "label");
    }
    // An unquoted separator in a cell shifts every column after it.
    const size_t width = usable_width(layout.header, std::max(layout.file, layout.label));
    if (!cell(std::max<size_t>(width, 2)).empty() && layout.label + 1 >= width) {
      throw InputError("{}: the row has more cells than the header; quote cells that hold '{}'",
                       reader.where(), layout.separator);
    }
    name = listed_path(name);
    fs::path file = path_from(root, name);
    if (!fs::exists(file) && fs::exists(root / "images" / name)) file = root / "images" / name;
    if (!fs::is_regular_file(file))
      throw InputError("{}: there is no file {}", reader.where(), file.string());
    if (!visit({name, file, cell(layout.label), layout.name ? cell(*layout.name) : ""})) return;
  }
}

void prepare_csv(Parameters& parameters, Progress& progress) {
  const Resource labels = parse_resource(parameters.get<std::string>("labels"));
  const bool has_root = parameters.has("dataset_root");
  if (!has_root && labels.is_remote())
    throw InputError("a CSV file that is downloaded needs a dataset_root with the images");
  parameters.set("labels", fetch_file(labels, progress));
  if (has_root) return fetch_root(parameters, progress);
  parameters.set("dataset_root", fs::absolute(labels.path).parent_path());
}

}  // namespace

bool is_label_table(const fs::path& file) {
  try {
    // Under a header such as "file,author", the second column holds something else.
    const auto layout =
        try_separators(block_with(csv_dataset(), Parameters(Json{{"labels", file}})).parameters);
    return layout && (!layout->header.empty() || layout->rows_to_skip == 0);
  } catch (const InputError&) {
    // Notes and licences lie beside pictures too, in any encoding.
    return false;
  }
}

DatasetType csv_dataset() {
  const ParameterSpecs own = {
      {"labels", ValueType::location, "The CSV file.", mandatory()},
      {"dataset_root", ValueType::location,
       "The folder or archive that its paths start from. By default the CSV file's folder."},
      {"file_column", ValueType::text,
       "The heading of the paths, if it is not a usual one such as file or path."},
      {"label_column", ValueType::text,
       "The heading of the labels, if it is not a usual one such as label or class."}};
  return {{"CSVDataset", "A CSV file of images and their labels, as class numbers or names.",
           own + selection_parameters(1)},
          read_csv,
          prepare_csv};
}

}  // namespace headroom
