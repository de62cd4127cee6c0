#include "measure/serving/server_facts.h"

#include "measure/serving/http_streams.h"

namespace headroom {
namespace {

Json value_of(const Json& object, const char* pointer) {
  const Json::json_pointer path(pointer);
  return object.contains(path) ? object.at(path) : Json();
}

Text text_at(const Json& object, const char* pointer) {
  const Json value = value_of(object, pointer);
  return value.is_string() ? value.get<std::string>().substr(0, 1000) : Text();
}

Count count_at(const Json& object, const char* pointer) {
  const Json value = value_of(object, pointer);
  return value.is_number_integer() && value >= 0 ? value.get<int64_t>() : Count();
}

// Returns the entry of the list that is the model. ollama adds ":latest" to a name with no tag.
Json entry_for(const Json& list, const char* name_pointer, const Text& wanted) {
  for (const Json& entry : list) {
    const Text name = text_at(entry, name_pointer);
    if (name && wanted && (name == wanted || name == *wanted + ":latest")) return entry;
  }
  return {};
}

}  // namespace

Json ServerQuestions::ask(const char* path) const {
  const HttpAnswer answer = http_get(root_ + path, api_key_);
  if (answer.status != 200) return {};
  try {
    const Json object = parse_json(answer.body, path);
    return object.is_object() ? object : Json();
  } catch (const InputError&) {
    return {};
  }
}

Text ServerQuestions::why_silent() const {
  const HttpAnswer answer = http_get(root_ + "/v1/models", api_key_);
  return answer.status == 0 ? answer.failure : Text();
}

bool ServerQuestions::is_ready() const {
  return all_of(std::array{"/health", "/v1/models"}, [&](const char* path) {
    const long status = http_get(root_ + path, api_key_).status;
    return status != 0 && status != 502 && status != 503;
  });
}

ChatDialect ServerQuestions::identify(const Parameters& settings, Server& server) {
  ChatDialect dialect{.extra_keys = {{"ignore_eos", true}}};
  if (const Json props = ask("/props"); props.contains("total_slots")) {
    server.software = "llama.cpp " + text_at(props, "/build_info").value_or("");
    server.slots = count_at(props, "/total_slots");
    server.context_tokens = count_at(props, "/default_generation_settings/n_ctx");
    model_file_ = text_at(props, "/model_path");
    dialect.extra_keys["cache_prompt"] = settings.get<bool>("prefix_cache");
  } else if (const Text ollama = text_at(ask("/api/version"), "/version")) {
    server.software = "ollama " + *ollama;
    dialect.is_ollama = true;
  }
  if (settings.has("protocol"))
    dialect.is_ollama = settings.get<std::string>("protocol") == "ollama";
  if (dialect.is_ollama) dialect.extra_keys = Json::object();
  server.protocol = dialect.is_ollama ? "ollama" : "openai";

  const char* name_pointer = dialect.is_ollama ? "/name" : "/id";
  const Json models = dialect.is_ollama ? value_of(ask("/api/tags"), "/models")
                                        : value_of(ask("/v1/models"), "/data");
  Texts names;
  for (const Json& model : models) {
    if (const Text name = text_at(model, name_pointer)) names.push_back(*name);
  }
  server.model = settings.find<std::string>("model");
  if (!server.model && names.size() > 1)
    throw InputError("{} serves several models; choose one with --served-model: {}", root_,
                     one_line(join(names)).substr(0, 1000));
  if (!server.model && names.size() == 1) server.model = names[0];
  dialect.model = server.model.value_or("default");
  const Json model = entry_for(models, name_pointer, server.model);
  server.weight_bytes = count_at(model, dialect.is_ollama ? "/size" : "/meta/size");
  if (text_at(model, "/owned_by") == "vllm") {
    server.software = "vLLM " + text_at(ask("/version"), "/version").value_or("");
    server.context_tokens = count_at(model, "/max_model_len");
  }
  return dialect;
}

void ServerQuestions::describe_loaded(Server& server) const {
  if (!server.software.value_or("").starts_with("ollama")) return;
  const Json model = entry_for(value_of(ask("/api/ps"), "/models"), "/name", server.model);
  server.context_tokens = count_at(model, "/context_length");
  if (const Count size = count_at(model, "/size"); size > 0)
    server.gpu_share =
        static_cast<double>(count_at(model, "/size_vram").value_or(0)) / static_cast<double>(*size);
}

Count ServerQuestions::preemptions() const {
  Count sum;
  for (const std::string& line : split(http_get(root_ + "/metrics", api_key_).body, '\n')) {
    if (line.starts_with("vllm:num_preemptions_total"))
      sum = sum.value_or(0) + parse_integer(words(line).back()).value_or(0);
  }
  return sum;
}

}  // namespace headroom
