// Text classifiers, taggers and embedders all feed rows of tokens to one graph, such as a BERT.
#pragma once

#include "model/tokenizer/tokenizer.h"
#include "tasks/task_type.h"

namespace headroom {

// Holds one of a sample's rows of tokens, and what the graph gave for it.
struct TokenRow {
  Encoding encoding;
  Tensors outputs = {};
  // This is the row's position along the first axis of each output.
  int64_t slot = 0;
};

using TokenRows = std::vector<TokenRow>;

// Each batch is as long as its longest row, unless the graph or the user has fixed the length.
class TextPipeline : public Pipeline {
 public:
  explicit TextPipeline(Parameters parameters);

  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                   const std::vector<TensorSpec>& declared,
                                   const LoadedSample* timed) override;
  int64_t length_of(const LoadedSample& sample) const override;
  int64_t longest_length() const override { return max_tokens_; }
  std::string describe_preprocessing() const override;
  void write_example(Batch batch, const Tensors& inputs) const override;
  void submit(Batch batch, Runner& runner, Responder& responder) override;
  Text work_unit() const override { return fixed_length_ ? Text() : "token"; }

 protected:
  const Parameters& parameters() const { return parameters_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  // No row may have more tokens than this.
  int64_t limit() const { return std::min(max_tokens_, fixed_length_.value_or(max_tokens_)); }

  // Returns the sample's second text, if it has one.
  static std::optional<std::string_view> pair_in(const Values& inputs);
  // Returns the position of the first output that has this many axes and suits `output_name`.
  std::optional<size_t> find_output(std::span<const Tensor> outputs, size_t rank) const;

  // Returns one row or more.
  virtual TokenRows rows_of(const Values& inputs) const = 0;
  virtual Response respond(const Values& inputs, TokenRows rows) const = 0;

 private:
  enum class Role { ids, mask, types };

  void write_rows(std::span<TokenRow* const> rows, const Tensors& inputs) const;
  void run_rows(std::span<TokenRow* const> rows, Runner& runner) const;

  Parameters parameters_;
  Tokenizer tokenizer_;
  std::string tokenizer_hash_;
  int64_t padding_id_;
  int64_t max_tokens_;
  Count fixed_length_;
  // These are in the order of the graph's inputs.
  std::vector<Role> roles_;
};

// Returns the signature of a task that takes a text, and perhaps a second.
Signature text_signature(bool takes_pairs, std::vector<ValueSpec> outputs, ResultKind kind);

}  // namespace headroom
