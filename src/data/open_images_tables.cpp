#include "data/open_images_tables.h"

#include "base/text.h"
#include "data/csv_reader.h"
#include "media/objects/coco_classes.h"

namespace headroom::open_images {
namespace {

using Cells = Texts;

constexpr size_t max_hierarchy_bytes = 4 * mebibyte;
constexpr double margin = 0.01;

// The separator that splits one of the first rows so that a cell is as expected.
char separator_of(const fs::path& file, const std::function<bool(const std::string&)>& expected,
                  std::string_view what) {
  const auto separator = find_separator(
      file, ",;\t|", [&](const Cells& row) { return row.size() > 1 && any_of(row, expected); });
  if (separator) return *separator;
  throw InputError("{} is not a table of Open Images: it has no {}", file.string(), what);
}

bool is_id_heading(const std::string& cell) { return lower(cell) == "imageid"; }

// Rows, whose cells go by their headings.
class HeadedTable {
 public:
  explicit HeadedTable(const fs::path& file)
      : file_(file), reader_(file, separator_of(file, is_id_heading, "column ImageID")) {
    while (reader_.next(header_) && none_of(header_, is_id_heading)) {
    }
  }

  std::optional<size_t> find(std::string_view heading) const {
    const auto found = std::ranges::find(header_, lower(heading), lower);
    return found != header_.end() ? std::optional<size_t>(found - header_.begin()) : std::nullopt;
  }

  size_t column(std::string_view heading) const {
    if (const auto found = find(heading)) return *found;
    throw InputError("{} has no column {}", file_.string(), heading);
  }

  bool next() {
    while (reader_.next(row_)) {
      if (row_ == header_ || row_[0].starts_with('#')) continue;
      // A decimal comma would shift every column after it.
      if (row_.size() > header_.size() && !row_[header_.size()].empty())
        throw InputError("{}: the row has more cells than the header", where());
      return true;
    }
    return false;
  }

  const std::string& text(size_t column) const {
    if (column >= row_.size() || row_[column].empty())
      throw InputError("{}: the row has no {}", where(), header_[column]);
    return row_[column];
  }

  double number(size_t column, double least, double most) const {
    const auto value = parse_number(text(column));
    if (!value || *value < least - margin || *value > most + margin) {
      throw InputError("{}: {} is '{}', and not a number from {} to {}", where(), header_[column],
                       one_line(text(column)), least, most);
    }
    return *value;
  }

  // For a cell that becomes part of a path.
  const std::string& name(size_t column) const {
    const std::string& cell = text(column);
    if (cell.starts_with('.') || cell.find_first_of("/\\") != std::string::npos)
      throw InputError("{}: {} '{}' is not a plain name", where(), header_[column], one_line(cell));
    return cell;
  }

  std::string where() const { return reader_.where(); }

 private:
  fs::path file_;
  CsvReader reader_;
  Cells header_;
  Cells row_;
};

// For each id, the chosen categories that it is a kind of, and that are kinds of it. Both include
// its own.
struct Kinship {
  std::map<std::string, int64_t> own;
  std::map<std::string, std::set<int64_t>> wider;
  std::map<std::string, std::set<int64_t>> narrower;

  // A "Part" is not a kind: a wheel is no car.
  void add(const Json& node, Cells& ancestors) {
    const auto id = node.at("LabelName").get<std::string>();
    for (const std::string& ancestor : ancestors) {
      if (own.contains(ancestor)) wider[id].insert(own.at(ancestor));
      if (own.contains(id)) narrower[ancestor].insert(own.at(id));
    }
    if (!node.contains("Subcategory")) return;
    ancestors.push_back(id);
    for (const Json& child : node.at("Subcategory")) add(child, ancestors);
    ancestors.pop_back();
  }
};

Kinship read_kinship(const fs::path& file, const Classes& classes) {
  Kinship kinship;
  for (int64_t category = 0; category < std::ssize(classes.ids); ++category) {
    const std::string& id = classes.ids[category];
    kinship.own[id] = category;
    kinship.wider[id] = kinship.narrower[id] = {category};
  }
  if (file.empty()) return kinship;
  try {
    Cells ancestors;
    kinship.add(parse_json(read_file(file, max_hierarchy_bytes), file.string()), ancestors);
  } catch (const Json::exception&) {
    throw InputError("{} is not a tree of LabelName and Subcategory", file.string());
  }
  return kinship;
}

using Wanted = std::function<bool(const std::string&)>;

void read_objects(const fs::path& file, const Kinship& kinship, const Wanted& wanted,
                  Pictures& pictures) {
  HeadedTable table(file);
  const size_t id = table.column("ImageID");
  const size_t label = table.column("LabelName");
  const auto mask = table.find("MaskPath");
  const auto group = table.find("IsGroupOf");
  const std::string prefix = mask ? "Box" : "";
  const std::array sides = {table.column(prefix + "XMin"), table.column(prefix + "YMin"),
                            table.column(prefix + "XMax"), table.column(prefix + "YMax")};
  while (table.next()) {
    const auto* categories = find_value(kinship.wider, table.text(label));
    if (categories == nullptr || !wanted(table.name(id))) continue;
    const auto side = [&](size_t index) { return table.number(sides.at(index), 0, 1); };
    // An IsGroupOf of -1 is unknown.
    ObjectRow mark = {.box = Box::from_corners(side(0), side(1), side(2), side(3)),
                      .is_group = group && table.number(*group, -1, 1) == 1,
                      .mask_file = mask ? table.name(*mask) : ""};
    if (mark.box.width < 0 || mark.box.height < 0)
      throw InputError("{}: the box ends before it begins", table.where());
    for (const int64_t category : *categories) {
      mark.category = category;
      pictures[table.text(id)].marks.push_back(mark);
    }
  }
}

void read_labels(const fs::path& file, const Kinship& kinship, const Wanted& wanted,
                 Pictures& pictures) {
  HeadedTable table(file);
  const size_t id = table.column("ImageID");
  const size_t label = table.column("LabelName");
  const size_t confidence = table.column("Confidence");
  while (table.next()) {
    if (!wanted(table.name(id))) continue;
    const double verdict = table.number(confidence, 0, 1);
    if (verdict != 0 && verdict != 1)
      throw InputError("{}: a Confidence of {} is a model's, not a person's", table.where(),
                       verdict);
    const auto& kin = verdict == 1 ? kinship.wider : kinship.narrower;
    const auto* categories = find_value(kin, table.text(label));
    if (categories == nullptr) continue;
    for (const int64_t category : *categories)
      pictures[table.text(id)].verified_labels[category] |= verdict == 1;
  }
}

std::string csv_cell(const std::string& text) {
  if (text.find_first_of(",\"\n") == std::string::npos) return text;
  return '"' + join(split(text, '"'), "\"\"") + '"';
}

bool is_class_id(const std::string& cell) { return cell.starts_with('/'); }

}  // namespace

Classes read_classes(const fs::path& file) {
  CsvReader reader(file, separator_of(file, is_class_id, "row such as /m/01g317,Person"));
  Classes classes;
  std::set<std::string> seen;
  for (Cells row; reader.next(row);) {
    if (row[0].starts_with('#') || (classes.ids.empty() && !is_class_id(row[0]))) continue;
    if (!is_class_id(row[0]) || row.size() < 2 || row[1].empty())
      throw InputError("{}: expected a class's id and its name", reader.where());
    if (!seen.insert(row[0]).second)
      throw InputError("{}: the class {} is given twice", reader.where(), one_line(row[0]));
    classes.ids.push_back(row[0]);
    classes.names.push_back(row[1]);
  }
  if (classes.ids.empty())
    throw InputError("{} must have each class's id in its first column", file.string());
  return classes;
}

Classes coco_classes(const Classes& all) {
  // Later versions explain some names, as in "Orange (fruit)".
  const auto key_of = [](const std::string& name) {
    return class_key(name.substr(0, name.find(" (")));
  };
  // Where Open Images' name is no mere other spelling of COCO's.
  const std::map<std::string, std::string> renamed = {
      {"cow", "cattle"},
      {"frisbee", "flying disc"},
      {"skis", "ski"},
      {"sports ball", "ball"},
      {"cup", "coffee cup"},
      {"dining table", "kitchen & dining room table"},
      {"mouse", "computer mouse"}};
  Classes common;
  for (const auto& [number, name] : coco_categories()) {
    const auto found = std::ranges::find(
        all.names, class_key(renamed.contains(name) ? renamed.at(name) : name), key_of);
    if (found == all.names.end()) continue;
    common.ids.push_back(all.ids[found - all.names.begin()]);
    common.names.push_back(name);
  }
  return common;
}

Pictures read_tables(const Tables& tables, const Classes& classes, const Wanted& wanted) {
  const Kinship kinship = read_kinship(tables.hierarchy, classes);
  Pictures pictures;
  read_objects(tables.objects, kinship, wanted, pictures);
  if (!tables.labels.empty()) read_labels(tables.labels, kinship, wanted, pictures);
  return pictures;
}

std::string objects_table(const Pictures& pictures, const Classes& classes, bool with_masks) {
  std::string text = with_masks ? "ImageID,LabelName,BoxXMin,BoxXMax,BoxYMin,BoxYMax,MaskPath\n"
                                : "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n";
  for (const auto& [id, picture] : pictures) {
    for (const ObjectRow& mark : picture.marks) {
      const std::string group = mark.is_group ? "1" : "0";
      text +=
          fmt::format("{},{},{:.9g},{:.9g},{:.9g},{:.9g},{}\n", csv_cell(id),
                      csv_cell(classes.ids[mark.category]), mark.box.x, mark.box.right(),
                      mark.box.y, mark.box.bottom(), with_masks ? csv_cell(mark.mask_file) : group);
    }
  }
  return text;
}

std::string labels_table(const Pictures& pictures, const Classes& classes) {
  std::string text = "ImageID,LabelName,Confidence\n";
  for (const auto& [id, picture] : pictures) {
    for (const auto& [category, seen] : picture.verified_labels)
      text += fmt::format("{},{},{:d}\n", csv_cell(id), csv_cell(classes.ids[category]), seen);
  }
  return text;
}

std::string classes_table(const Classes& classes) {
  std::string text;
  for (size_t i = 0; i < classes.ids.size(); ++i)
    text += fmt::format("{},{}\n", csv_cell(classes.ids[i]), csv_cell(classes.names[i]));
  return text;
}

}  // namespace headroom::open_images
