#include "op.hpp"

namespace emgp::EMGP_ISA {
namespace {

// An exponential moving average from a zero state, with one alpha for each value of a frame.
// An invalid value passes through and leaves the average as it was.
class Ema final : public Op {
 public:
  Ema(Builder& builder, Shape in) noexcept
      : alpha_(builder.weights(in.width)),
        means_(builder.allocate<vec>(vectors_for(in.width))),
        result_(builder.buffer(in)) {
    out = in;
  }

  void reset() noexcept override { fill(means_, vectors_for(out.width), vec{}); }

  Frames step(Frames in) noexcept override {
    average<kRegisters / 4>(in, vectors_for(out.width));
    return {result_, in.count};
  }

 private:
  // Several vectors at a time hide the wait for each one's previous value.
  // Last columns first: they may spill into the next row.
  template <int Vectors>
  void average(Frames in, int left) {
    const int width = out.width;
    float* result = result_;
    while (left >= Vectors) {
      left -= Vectors;
      vec mean[Vectors], alpha[Vectors];
      EMGP_UNROLL for (int v = 0; v < Vectors; ++v) {
        mean[v] = means_[left + v], alpha[v] = load(alpha_ + (left + v) * kLanes);
      }
      for (int i = left * kLanes; i < in.count * width; i += width) {
        EMGP_UNROLL for (int v = 0; v < Vectors; ++v) {
          const vec updated = fma(load(in.data + i + v * kLanes) - mean[v], alpha[v], mean[v]);
          mean[v] = select(is_finite(updated), updated, mean[v]);
          store(result + i + v * kLanes, updated);
        }
      }
      EMGP_UNROLL for (int v = 0; v < Vectors; ++v) means_[left + v] = mean[v];
    }
    if constexpr (Vectors > 1) average<Vectors / 2>(in, left);
  }

  const float* alpha_;
  vec* means_;
  float* result_;
};

}  // namespace

EMGP_OP(ema, Ema)

}  // namespace emgp::EMGP_ISA
