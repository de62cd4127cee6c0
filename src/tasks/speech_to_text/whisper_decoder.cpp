#include "tasks/speech_to_text/whisper_decoder.h"

#include <cmath>

namespace headroom {
namespace {

// The cache's keys and values follow these, and then come those of the audio.
enum StepInput : uint8_t {
  tokens_input,
  positions_input,
  rules_input,
  visible_input,
  first_cache_input
};

// Returns a view of a contiguous tensor's elements from `first` on, in another shape.
Tensor elements_of(Tensor tensor, int64_t first, Shape shape) {
  tensor.data += first * static_cast<int64_t>(size_of(tensor.type));
  tensor.strides = contiguous_strides(shape);
  tensor.shape = std::move(shape);
  return tensor;
}

bool is_step_graph(const std::vector<TensorSpec>& inputs) {
  return inputs.size() > first_cache_input && inputs[visible_input].name == "visible" &&
         (inputs.size() - first_cache_input) % 4 == 0 &&
         all_of(std::span(inputs).subspan(first_cache_input),
                [](const TensorSpec& input) { return input.shape && input.shape->size() >= 3; });
}

std::vector<Shape> step_shapes(const std::vector<TensorSpec>& inputs, int64_t rows, int64_t slots) {
  if (!is_step_graph(inputs))
    throw InputError(
        "the decoder is not the one that Headroom exports; name a repository or a folder with "
        "transformers' weights, or what `headroom optimize` made of one");
  std::vector<Shape> shapes = {{rows}, {rows}, {rows, 3}, {rows, slots}};
  const size_t cache_end = (inputs.size() + first_cache_input) / 2;
  for (size_t i = first_cache_input; i < inputs.size(); ++i)
    shapes.emplace_back(inputs[i].shape.value())[0] = i < cache_end ? slots : 1;
  return shapes;
}

}  // namespace

SearchSettings::SearchSettings(const Parameters& parameters)
    : beams(parameters.get<int64_t>("beams")),
      max_tokens(parameters.find<int64_t>("max_tokens").value_or(whisper_positions)) {}

int64_t SearchSettings::slot_count() const {
  // Tensor cores want a round number.
  constexpr int64_t multiple = 16;
  return (longest_whisper_prompt + beams * max_tokens + multiple) / multiple * multiple;
}

std::vector<ShapeRange> whisper_decoder_ranges(const SearchSettings& settings,
                                               const std::vector<TensorSpec>& inputs) {
  const int64_t slots = settings.slot_count();
  const auto least = step_shapes(inputs, 1, 1);
  const auto usual = step_shapes(inputs, settings.beams, slots);
  const auto most = step_shapes(inputs, std::max(settings.beams, longest_whisper_prompt), slots);
  std::vector<ShapeRange> ranges(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) ranges[i] = {least[i], usual[i], most[i]};
  return ranges;
}

WhisperDecoder::WhisperDecoder(Runner& runner, const Tensors& heard, const WhisperTokens& tokens,
                               SearchSettings settings)
    : runner_(runner),
      graph_(runner.graph(whisper_decoder_graph)),
      tokens_(tokens),
      settings_(settings),
      has_fixed_shapes_(runner.stream().device().is_cuda() && !graph_.spec().on_cpu),
      inputs_(graph_.resident_inputs(
          step_shapes(graph_.inputs(), settings.beams, settings.slot_count()))),
      cache_count_((inputs_.size() - first_cache_input) / 2) {
  const std::span audio = std::span(inputs_).last(cache_count_);
  if (!std::ranges::equal(heard, audio, {}, &Tensor::shape, &Tensor::shape))
    throw InputError("the encoder and the decoder are of different models: {}",
                     describe_tensors(heard));
  for (size_t i = 0; i < heard.size(); ++i) {
    if (is_on_gpu(audio[i]) || heard[i].type != audio[i].type) {
      runner.copy(heard[i], audio[i]);
    } else {
      audio[i] = heard[i];
    }
  }
}

Tensors WhisperDecoder::inputs_for(const std::vector<Row>& rows) const {
  const int64_t height = has_fixed_shapes_ ? settings_.beams : std::ssize(rows);
  const int64_t slots = has_fixed_shapes_ ? settings_.slot_count() : used_;
  const std::vector<Shape> shapes = step_shapes(graph_.inputs(), height, slots);
  Tensors inputs = inputs_;
  for (size_t i = 0; i < first_cache_input + cache_count_; ++i) {
    inputs[i] = i < first_cache_input ? Tensor::allocate("", inputs[i].type, shapes[i])
                                      : elements_of(inputs[i], 0, shapes[i]);
  }
  for (int64_t at = 0; at < height; ++at) {
    // A row that repeats the last one is seen by no other.
    const Row& row = rows[std::min(at, std::ssize(rows) - 1)];
    const std::array<int64_t, 3> rule = {static_cast<int64_t>(row.rule.text), row.rule.first_time,
                                         row.rule.last_time};
    inputs[tokens_input].set(at, static_cast<double>(row.token));
    inputs[positions_input].set(at, static_cast<double>(row.position));
    for (int i = 0; i < 3; ++i) inputs[rules_input].set(3 * at + i, static_cast<double>(rule[i]));
    for (const int64_t slot : row.seen) inputs[visible_input].set(at * slots + slot, 1);
  }
  return inputs;
}

void WhisperDecoder::keep(const Tensor& entries, int64_t row_count) {
  for (size_t i = 0; i < cache_count_; ++i) {
    const Tensor& cache = inputs_[first_cache_input + i];
    const Shape added = {row_count * cache.strides[0]};
    runner_.copy(elements_of(row_of(entries, static_cast<int64_t>(i)), 0, added),
                 elements_of(cache, used_ * cache.strides[0], added));
  }
  used_ += row_count;
}

std::vector<Continuation> WhisperDecoder::step(const std::vector<Row>& rows) {
  ensure(used_ + std::ssize(rows) <= settings_.slot_count(), "a slot for each token");
  const Tensors inputs = inputs_for(rows);
  const Tensors outputs = graph_.run_on_device(inputs);
  const int64_t height = inputs[tokens_input].size();
  const Shape offered = {height, most_whisper_beams + 1};
  const Shape entries = {static_cast<int64_t>(cache_count_), height,
                         inputs[first_cache_input].strides[0]};
  if (collect(outputs, &Tensor::shape) != std::vector{offered, offered, entries})
    throw InputError("the decoder is not the one that Headroom exports: {}",
                     describe_tensors(outputs));
  keep(outputs[2], std::ssize(rows));

  const Tensors best = runner_.fetch({outputs[0], outputs[1]});
  std::vector<Continuation> continuations;
  for (size_t row = 0; row < rows.size(); ++row) {
    for (int64_t rank = 0; rank <= settings_.beams; ++rank) {
      const int64_t at = static_cast<int64_t>(row) * offered[1] + rank;
      continuations.push_back({row, static_cast<int64_t>(best[1].get(at)), floats_of(best[0])[at]});
    }
  }
  if (!has_non_finite(best[0])) return continuations;
  // A mask does not hide a NaN, which would spoil every later recording.
  for (const Tensor& cache : std::span(inputs_).subspan(first_cache_input, cache_count_))
    runner_.copy(runner_.zeros(cache.type, cache.shape), cache);
  throw NonFiniteOutput();
}

// Returns what may follow the last of the tokens, as continuations of the first beam.
std::vector<Continuation> WhisperDecoder::feed_prompt(std::span<const int64_t> tokens,
                                                      NextTokenRule rule) {
  const size_t count =
      has_fixed_shapes_ ? std::min<size_t>(tokens.size(), settings_.beams) : tokens.size();
  std::vector<Row> rows;
  for (const int64_t token : tokens.first(count))
    rows.push_back({token, std::ssize(prompt_) + std::ssize(rows), prompt_, rule});
  std::vector<Continuation> next = step(rows);
  for (int64_t slot = used_ - std::ssize(rows); slot < used_; ++slot) prompt_.push_back(slot);
  if (count < tokens.size()) return feed_prompt(tokens.subspan(count), rule);
  std::erase_if(next, [&](const Continuation& one) { return one.beam + 1 < count; });
  for (Continuation& one : next) one.beam = 0;
  return next;
}

int64_t WhisperDecoder::detect_language() {
  return feed_prompt(std::array{tokens_.start()}, {TextRule::language, 0, -1}).at(0).token;
}

WhisperDecoder::Transcription WhisperDecoder::transcribe(Count language, bool is_timed) {
  const TokenIds prompt = tokens_.prompt(language, is_timed);
  const size_t most = std::min(settings_.max_tokens, whisper_positions - std::ssize(prompt));
  BeamSearch search(settings_.beams, tokens_.end(), most);
  search.advance(
      feed_prompt(std::span(prompt).subspan(prompt_.size()), tokens_.rule_after({}, is_timed)));
  std::vector<Slots> seen = {prompt_};
  while (!search.beams().empty()) {
    seen = collect(search.beams(), [&](const Beam& beam) { return seen[beam.parent]; });
    std::vector<Row> rows;
    for (const Beam& beam : search.beams()) {
      const Slots& own = seen[rows.size()];
      rows.push_back(
          {beam.tokens.back(), std::ssize(own), own, tokens_.rule_after(beam.tokens, is_timed)});
    }
    int64_t slot = used_;
    search.advance(step(rows));
    for (Slots& own : seen) own.push_back(slot++);
  }
  return {search.text(), search.text().size() == most};
}

}  // namespace headroom
