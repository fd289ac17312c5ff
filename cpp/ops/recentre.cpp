#include "op.hpp"

namespace emgp::EMGP_ISA {
namespace {

// The nearest whole number, and the even one at a tie. SSE2 and the Cortex-M4 have no instruction
// for it, so every chip goes by way of 2^23, from where a float has no fraction.
EMGP_INLINE vec rounded(vec v) {
  constexpr float kNoFraction = 1 << 23;
  const vec far = select(v < 0, splat(-kNoFraction), splat(kNoFraction));
  return select(abs(v) < kNoFraction, (v + far) - far, v);
}

// Takes a whole number of steps off each channel: the one that is nearest to a moving average of
// its offset. The average starts from zero, and an invalid value passes through and leaves it be.
//
// Arguments: float alpha, float steps[width], float scale[width], float shift[width] (a sample's
// offset is x * scale + shift steps).
class Recentre final : public Op {
 public:
  Recentre(Builder& builder, Shape in) noexcept
      : alpha_(builder.number()),
        steps_(builder.weights(in.width)),
        scale_(builder.weights(in.width)),
        shift_(builder.weights(in.width)),
        means_(builder.allocate<vec>(vectors_for(in.width))),
        result_(builder.result(in)) {
    out = in;
  }

  void reset() noexcept override { fill(means_, vectors_for(out.width), vec{}); }

  EMGP_HOT Frames step(Frames in) noexcept override {
    const int width = out.width;
    const vec alpha = splat(alpha_);
    float* result = result_;
    // Last channels first: they may spill into the next row.
    for (int c = (vectors_for(width) - 1) * kLanes; c >= 0; c -= kLanes) {
      const vec step = load(steps_ + c), scale = load(scale_ + c), shift = load(shift_ + c);
      vec mean = means_[c / kLanes];
      for (int i = c; i < in.count * width; i += width) {
        const vec x = load(in.data + i), offset = fma(x, scale, shift);
        // An invalid value gets no weight. Undoing its update would make each frame wait longer.
        const ivec valid = is_finite(offset + offset);  // so that no difference overflows either
        mean = fma(select(valid, offset, vec{}) - mean, select(valid, alpha, vec{}), mean);
        store(result + i, x - rounded(mean) * step);
      }
      means_[c / kLanes] = mean;
    }
    return {result, in.count};
  }

 private:
  float alpha_;
  const float *steps_, *scale_, *shift_;
  vec* means_;
  float* result_;
};

}  // namespace

EMGP_OP(recentre, Recentre)

}  // namespace emgp::EMGP_ISA
