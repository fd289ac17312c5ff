#include "small_code.hpp"
// It sets the level for all that follows.
#include "reasons.hpp"

namespace emgp::EMGP_ISA {
namespace {

// Withholds the first valid frames of a stream, and those after each invalid one.
//
// Arguments: Reasons clock, int frames.
class WarmUp final : public Op {
 public:
  WarmUp(Builder& builder, Shape in) noexcept
      : reasons_(builder), length_(builder.integer(0)), result_(builder.result(in)) {
    out = in;
  }

  void reset() noexcept override {
    reasons_.reset();
    left_ = length_;
  }

  Frames step(Frames in) noexcept override {
    copy(in.data, in.count * out.width, result_);
    for (int t = 0; t < in.count; ++t) {
      float* frame = result_ + t * out.width;
      if (!__builtin_isfinite(frame[0])) {
        left_ = length_;
      } else if (left_ > 0) {
        --left_;
        fill(frame, out.width, kInvalid);
        reasons_.give(Status::kWarmingUp, t);
      }
    }
    reasons_.advance(in.count);
    return {result_, in.count};
  }

 private:
  Reasons reasons_;
  int length_, left_ = 0;
  float* result_;
};

}  // namespace

EMGP_OP(warm_up, WarmUp)

}  // namespace emgp::EMGP_ISA
