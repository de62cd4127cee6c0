// Pictures of what a model gave.
#include "report/sections.h"

namespace headroom {

Section outputs_section(const Record& record) {
  Section section{"Outputs", {}};
  if (!record.outputs) return section;
  const Outputs& outputs = *record.outputs;
  section.add(outputs.pictures);
  Facts facts;
  facts.add("Not scored", outputs.unscored_reason);
  if (outputs.objects_per_image)
    facts.add("Objects in a picture", format_number(outputs.objects_per_image));
  facts.add("Preprocessing", outputs.preprocessing);
  facts.add("Written to", join(outputs.files));
  section.add(facts);
  return section;
}

}  // namespace headroom
