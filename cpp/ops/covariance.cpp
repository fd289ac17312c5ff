#include "elementary.hpp"
#include "history.hpp"
#include "matmul.hpp"

namespace emgp::EMGP_ISA {
namespace {

// The recent covariance of the channels, once every `hop` frames.
//
// Its shape (the matrix over its trace) and the logarithm of its trace are averaged apart, so a
// loud past fades as fast as a quiet one. A hop with an invalid value gives an invalid matrix, and
// the averages start again after it.
class Covariance final : public Op {
 public:
  Covariance(Builder& builder, Shape in) noexcept
      : channels_(in.width),
        hop_(builder.integer(1)),
        alpha_(builder.number()),
        history_(builder, in, hop_ - 1) {
    out = {builder.product(channels_, channels_), (in.frames + hop_ - 1) / hop_};
    zeros_ = builder.allocate<float>(channels_);
    products_ = builder.allocate<float>(out.width);
    shape_ = builder.allocate<float>(out.width);
    result_ = builder.buffer(out);
  }

  void reset() noexcept override {
    history_.reset(0);
    level_ = kInvalid;
  }

  Frames step(Frames in) noexcept override {
    history_.append(in);
    const int count = history_.count() / hop_;
    for (int t = 0; t < count; ++t) update(history_.frame(t * hop_), result_ + t * out.width);
    history_.drop(count * hop_);
    return {result_, count};
  }

 private:
  static constexpr float kSilence = 1e-30f;

  void update(const float* block, float* result) {
    const Matmul transposed_times_itself{.weights = block,
                                         .bias = zeros_,
                                         .outputs = channels_,
                                         .depth = 1,
                                         .row_step = 1,
                                         .taps = hop_,
                                         .tap_step = channels_};
    transposed_times_itself(block, channels_, products_);
    float trace = kSilence;
    for (int i = 0; i < out.width; i += channels_ + 1) trace += products_[i];
    if (!__builtin_isfinite(trace)) {
      level_ = kInvalid;
      return fill(result, out.width, kInvalid);
    }
    const bool starting = __builtin_isnan(level_);
    const float level = log(splat(trace / float(hop_)))[0], unit = 1 / trace;
    level_ = starting ? level : level_ + alpha_ * (level - level_);
    const vec scale = exp(splat(level_));
    for (int i = 0; i < out.width; i += kLanes) {
      const vec now = load(products_ + i) * unit, before = starting ? now : load(shape_ + i);
      const vec shape = fma(now - before, alpha_, before);
      store(shape_ + i, shape);
      store(result + i, shape * scale);
    }
  }

  int channels_, hop_;
  float alpha_, level_ = kInvalid;
  History history_;
  float *zeros_, *products_, *shape_, *result_;
};

}  // namespace

EMGP_OP(covariance, Covariance)

}  // namespace emgp::EMGP_ISA
