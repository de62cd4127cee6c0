#include "api/boundary.h"
#include "api/loading.h"
#include "api/tensors.h"
#include "api/turns.h"
#include "api/values.h"
#include "base/interrupt.h"
#include "base/interrupt_scope.h"
#include "measure/model_instance.h"
#include "media/audio/audio_file.h"
#include "runtime/device_scope.h"

namespace headroom::api {

Image load_image(const std::string& path) {
  return with_public_errors([&] { return public_image(headroom::load_image(path)); });
}

Audio load_audio(const std::string& path) {
  return with_public_errors([&] {
    headroom::Audio audio = headroom::load_audio(path);
    return Audio{std::move(audio.samples), audio.sample_rate};
  });
}

class Model::Loaded {
 public:
  explicit Loaded(ModelOptions options) : options_(std::move(options)) {
    const InterruptScope interrupts(options_.is_cancelled);
    Messages messages(options_);
    scenario_ = scenario_from(options_, true);
    PreparedModel prepared = prepare_model(scenario_, {}, messages);
    device_ = parse_device(prepared.job.device);
    if (has_own_stream(prepared.job.model)) stream_device_ = device_;
    const DeviceScope scope(stream_device_);
    auto model = start(prepared.job);
    signature_ = model->provider().signature();
    if (has_task()) legend_ = model->legend();
    if (!has_task()) range_ = prepared.range;
    if (range_) {
      graph_inputs_ = std::move(prepared.declared);
    } else if (model->provider().generative() == nullptr) {
      graph_inputs_ = model->runner().graph().session().describe().inputs;
    }
    model_ = std::move(model);
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() {
    try {
      const DeviceScope scope(stream_device_);
      model_.reset();
    } catch (const headroom::Error&) {
      // The driver has shut down, and a runtime's destructor would abort.
      std::ignore = model_.release();
    }
  }

  Device device() const { return device_; }
  const Signature& signature() const { return signature_; }
  const Legend& legend() const { return legend_; }
  const std::vector<TensorSpec>& graph_inputs() const { return graph_inputs_; }

  // `make_inputs` is given the runner.
  template <typename MakeInputs>
  Result infer(const MakeInputs& make_inputs,
               const std::function<void(const Result&)>& on_part = {}) {
    return in_turn([&] {
      if (!has_task())
        throw InputError(
            "this model has no task, so it takes only tensors, in `forward`; name a preset that "
            "says how to preprocess for it");
      const LoadedSample sample{{}, make_inputs(model_->runner())};
      check_inputs(sample.inputs);
      if (model_->must_adapt_to(sample)) model_->adapt_to(sample);
      const auto hand_on = [&](size_t, const headroom::Values& part) {
        throw_if_interrupted();
        if (on_part) on_part(public_result(part, legend_));
      };
      return public_result(model_->submit({&sample, 1}, hand_on)[0].finish(), legend_);
    });
  }

  std::vector<Tensor> forward(const std::vector<Tensor>& given, bool to_host) {
    return in_turn([&] {
      if (model_->provider().generative() != nullptr)
        throw InputError("{} generates in many steps, and has no graph to call", preset());
      const Tensors inputs = match_inputs(given, graph_inputs_);
      if (range_ && !range_->covers(inputs)) rebuild_for(inputs);
      Runner& runner = model_->runner();
      if (runner.graph().has_steady_shapes()) runner.graph().capture_as_used();
      std::optional<void*> stream;
      for (const Tensor& input : given) {
        await_tensor(input, runner);
        if (input.gpu && !stream) stream = input.stream;
      }
      if (to_host) stream.reset();
      std::vector<Tensor> outputs;
      for (headroom::Tensor& output : caller_.run(inputs, graph_inputs_, runner, stream))
        outputs.emplace_back(public_tensor(std::move(output))).stream = stream.value_or(nullptr);
      return outputs;
    });
  }

 private:
  bool has_task() const { return !signature_.inputs.empty(); }
  const std::string& preset() const { return scenario_.model_wrapper.type; }

  static std::unique_ptr<ModelInstance> start(const Job& job) {
    auto model = std::make_unique<ModelInstance>(job);
    if (model->provider().pipeline() != nullptr) {
      model->start_serving();
    } else {
      model->runner().graph().session();
      model->runner().graph().learn_shapes();
      model->runner().load_gpu_kernels();
    }
    return model;
  }

  template <typename Work>
  auto in_turn(const Work& work) -> decltype(work()) {
    return with_public_errors([&] {
      const InterruptScope interrupts(options_.is_cancelled);
      const std::scoped_lock turn(turns_);
      const DeviceScope scope(stream_device_);
      try {
        return work();
      } catch (const std::exception&) {
        // The caller is about to free what the GPU may still be reading.
        if (const HeadroomStream* stream = model_->runner().stream().native()) {
          HeadroomError ignored;
          stream->synchronize(stream->handle, &ignored);
        }
        throw;
      }
    });
  }

  void check_inputs(const headroom::Values& inputs) const {
    for (const auto& [name, value] : inputs) {
      const auto* input = find_in(signature_.inputs, name, &ValueSpec::name);
      if (input != nullptr && static_cast<size_t>(input->kind) == value.index()) continue;
      if (input != nullptr) throw InputError("the input '{}' is of another kind", name);
      if (std::holds_alternative<Objects>(value))
        throw InputError("only a top-down pose model takes people");
      throw InputError("{} takes no such input as '{}'; it takes: {}", preset(), name,
                       join(collect(signature_.inputs, &ValueSpec::name)));
    }
    for (const ValueSpec& input : signature_.inputs) {
      if (!input.is_optional && !inputs.contains(input.name))
        throw InputError("{} needs the input '{}'", preset(), input.name);
    }
  }

  void rebuild_for(const Tensors& inputs) {
    Messages messages(options_);
    messages.note(
        fmt::format("Building the engine again, to take {}.",
                    join(collect(inputs, [](auto& input) { return to_string(input.shape); }))));
    const PreparedModel prepared = [&] {
      try {
        return prepare_model(scenario_, range_->widened(inputs, true), messages);
      } catch (const headroom::Error& error) {
        // A model may have a limit that lies below the next power of two.
        if (error.code() == ExitCode::interrupted) throw;
        return prepare_model(scenario_, range_->widened(inputs, false), messages);
      }
    }();
    model_ = start(prepared.job);
    range_ = prepared.range;
  }

  // These stay as they are once the model is loaded, so reading them needs no turn.
  ModelOptions options_;
  Scenario scenario_;
  Device device_;
  Device stream_device_;
  Signature signature_;
  Legend legend_;
  std::vector<TensorSpec> graph_inputs_;

  Turns turns_;
  std::optional<EngineRange> range_;
  GraphCaller caller_;
  std::unique_ptr<ModelInstance> model_;
};

Model::Model(const ModelOptions& options)
    : loaded_(with_public_errors([&] { return std::make_unique<Loaded>(options); })) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

std::vector<ValueInfo> Model::task_inputs() const {
  return collect(loaded_->signature().inputs, public_info);
}

std::vector<TensorInfo> Model::graph_inputs() const {
  return collect(loaded_->graph_inputs(), [](const TensorSpec& spec) {
    return TensorInfo{spec.name, static_cast<ElementType>(spec.type), spec.shape};
  });
}

std::string Model::device() const { return to_string(loaded_->device()); }

std::string Model::depth_kind() const {
  const Legend& legend = loaded_->legend();
  return legend.kind == ResultKind::depth
             ? depth_kind_names.at(static_cast<size_t>(legend.depth_kind))
             : "";
}

Result Model::infer(const Image& image) {
  return loaded_->infer([&](Runner&) { return headroom::Values(image_value, own_value(image)); });
}

Result Model::infer(const Image& image, const std::vector<Object>& people) {
  return loaded_->infer([&](Runner&) {
    headroom::Values inputs(image_value, own_value(image));
    inputs[boxes_value] = own_value(people);
    return inputs;
  });
}

Result Model::infer_audio(const Audio& audio) {
  return loaded_->infer([&](Runner&) { return headroom::Values(audio_value, own_value(audio)); });
}

Result Model::infer_text(const std::map<std::string, std::string>& texts,
                         const std::function<void(const std::string&)>& on_text) {
  return infer_values({texts.begin(), texts.end()}, [&](const Result& part) {
    if (on_text) on_text(part.text);
  });
}

Result Model::infer_values(const Values& inputs,
                           const std::function<void(const Result&)>& on_part) {
  const auto make_inputs = [&](Runner& runner) {
    headroom::Values own;
    for (const auto& [name, value] : inputs) {
      const auto* spec = find_in(loaded_->signature().inputs, name, &ValueSpec::name);
      own[name] =
          own_value(value, spec != nullptr ? spec->kind : headroom::ValueKind::tensor, runner);
    }
    return own;
  };
  return loaded_->infer(make_inputs, on_part);
}

std::vector<Tensor> Model::forward(const std::vector<Tensor>& inputs, bool to_host) {
  return loaded_->forward(inputs, to_host);
}

}  // namespace headroom::api
