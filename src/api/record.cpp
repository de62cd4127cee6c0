#include "api/boundary.h"
#include "record/requirement.h"
#include "record/serialize.h"
#include "report/page.h"
#include "report/result_files.h"

namespace headroom::api {

struct Record::Content {
  explicit Content(headroom::Record read) : record(std::move(read)), json(record) {}
  headroom::Record record;
  Json json;
};

Record Record::load(const std::string& path) {
  return with_public_errors(
      [&] { return Record(std::make_shared<const Content>(load_record(result_file(path)))); });
}

Record Record::parse(const std::string& json) {
  return with_public_errors([&] {
    return Record(
        std::make_shared<const Content>(read_record(parse_json(json, "the text"), "the text")));
  });
}

std::optional<double> Record::number(const std::string& key) const {
  return with_public_errors([&]() -> Number {
    const Json value = value_at(content_->json, key);
    if (value.is_null()) return {};
    if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
    if (!value.is_number()) throw InputError("{} is not a number", key);
    return value.get<double>();
  });
}

std::optional<std::string> Record::text(const std::string& key) const {
  return with_public_errors([&]() -> Text {
    const Json value = value_at(content_->json, key);
    if (value.is_null()) return {};
    if (!value.is_string()) throw InputError("{} is not a text", key);
    return value.get<std::string>();
  });
}

std::string Record::json() const { return record_text(content_->record); }

std::string Record::html() const {
  return with_public_errors([&] { return render_html(make_page(content_->record)); });
}

std::string Record::summary() const {
  return with_public_errors([&] { return render_summary(make_page(content_->record)); });
}

void Record::save(const std::string& folder) const {
  Progress silent;
  with_public_errors(
      [&] { write_results(content_->record, ResultFiles::in_folder(folder), silent); });
}

}  // namespace headroom::api
