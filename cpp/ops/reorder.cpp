#include "op.hpp"

namespace emgp::EMGP_ISA {
namespace {

// The values of each frame in another order.
//
// Arguments: int order[width].
class Reorder final : public Op {
 public:
  Reorder(Builder& builder, Shape in) noexcept
      : order_(builder.integers(in.width, 0, in.width - 1)), result_(builder.buffer(in)) {
    out = in;
  }

  void reset() noexcept override {}

  Frames step(Frames in) noexcept override {
    const int width = out.width;
    const int32_t* order = order_;
    float* result = result_;
    for (int row = 0, end = in.count * width; row < end; row += width) {
      for (int c = 0; c < width; ++c) result[row + c] = in.data[row + order[c]];
    }
    return {result, in.count};
  }

 private:
  const int32_t* order_;
  float* result_;
};

}  // namespace

EMGP_OP(reorder, Reorder)

}  // namespace emgp::EMGP_ISA
