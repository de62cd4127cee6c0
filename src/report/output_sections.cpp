// Pictures of what a model gave.
#include "base/text.h"
#include "record/units.h"
#include "report/sections.h"

namespace headroom {

Section outputs_section(const Record& record) {
  Section section{"Outputs", {}};
  if (!record.outputs) return section;
  const Outputs& outputs = *record.outputs;
  if (!outputs.pictures.empty()) section.elements.emplace_back(outputs.pictures);
  Facts facts;
  if (outputs.unscored_reason) facts.entries.emplace_back("Not scored", *outputs.unscored_reason);
  if (outputs.objects_per_image)
    facts.entries.emplace_back("Objects in a picture", format_number(*outputs.objects_per_image));
  if (outputs.preprocessing) facts.entries.emplace_back("Preprocessing", *outputs.preprocessing);
  if (!outputs.files.empty()) facts.entries.emplace_back("Written to", join(outputs.files));
  if (!facts.entries.empty()) section.elements.emplace_back(facts);
  return section;
}

}  // namespace headroom
