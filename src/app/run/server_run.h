// Takes a scenario with a `server` block to its Record.
#pragma once

#include "app/run/run.h"
#include "measure/serving/prompts.h"

namespace headroom {

// These come from the user's own machine, and are no part of the scenario or the Record.
struct ServerInputs {
  std::string api_key;
  std::vector<ChatPrompt> prompts;
};

// A target is sent them in this form.
void to_json(Json& json, const ServerInputs& value);
void from_json(const Json& json, ServerInputs& value);

// This also refuses all in the scenario that is wrong whatever the server says.
ServerInputs read_server_inputs(const Scenario& scenario, Progress& progress);

Outcome run_server(const Scenario& scenario, const ServerInputs& inputs, const Texts& command,
                   Progress& progress);

}  // namespace headroom
