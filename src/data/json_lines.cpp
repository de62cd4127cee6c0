#include "data/json_lines.h"

#include "data/csv_reader.h"

namespace headroom {

bool is_json_lines(const fs::path& file) {
  return contains(Texts{".json", ".jsonl", ".ndjson", ".manifest"}, extension_of(file));
}

void for_each_object(const fs::path& file,
                     const std::function<bool(const Json&, const std::string& where)>& visit) {
  // No cell of this reader ends before its line does.
  CsvReader reader(file, '\0', CsvReader::Quotes::literal);
  for (Texts line; reader.next(line);) {
    const Json object = Json::parse(without_bom(line[0]), nullptr, false);
    if (!object.is_object())
      throw InputError("{}: JSON Lines has one whole JSON object in UTF-8 on each line",
                       reader.where());
    if (!visit(object, reader.where())) return;
  }
}

Texts keys_of(const Json& object) {
  Texts keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  return keys;
}

}  // namespace headroom
