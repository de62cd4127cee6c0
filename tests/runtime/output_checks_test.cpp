#include "runtime/output_checks.h"

#include "support/gtest.h"

namespace headroom {
namespace {

// Gives 1000 + x, so that two inputs' outputs lie within a percent of each other.
class Offset final : public Session {
 public:
  explicit Offset(bool freezes, double noise = 0) : freezes_(freezes), noise_(noise) {}

  SessionInfo describe() override { return {}; }
  void set_inputs(std::span<const Tensor> inputs) override {
    if (!(captured_ && freezes_)) value_ = inputs[0].get(0);
  }
  void enqueue() override {}
  Tensors fetch_outputs() override { return of(1000 + value_ + (captured_ ? noise_ : 0)); }
  Tensors output_views() override { return fetch_outputs(); }
  std::vector<LayerSpan> end_profile() override { return {}; }
  void capture() override { captured_ = true; }

  static Tensors of(double value) {
    const Tensor tensor = Tensor::allocate("y", DataType::float32, {1});
    tensor.set(0, value);
    return {tensor};
  }

 private:
  bool freezes_;
  double noise_;
  bool captured_ = false;
  double value_ = 0;
};

Text capture(Offset session, double second = 2) {
  const Tensors first = Offset::of(1);
  return capture_checked(session,
                         make_reference(session, first, infer(session, first), Offset::of(second)));
}

TEST(Capture, PassesAGraphThatFollowsItsInputUpToRounding) {
  EXPECT_EQ(capture(Offset(false)), std::nullopt);
  EXPECT_EQ(capture(Offset(false, 0.01)), std::nullopt);
}

TEST(Capture, CatchesAFrozenInputEvenWithinTheTolerance) {
  EXPECT_THAT(capture(Offset(true)), Optional(HasSubstr("differs")));
}

TEST(Capture, IsNotTrustedWithoutASecondInput) {
  EXPECT_THAT(capture(Offset(false), 1), Optional(HasSubstr("no second input")));
}

}  // namespace
}  // namespace headroom
