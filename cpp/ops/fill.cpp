#include "small_code.hpp"
// It sets the level for all that follows.
#include "op.hpp"
#include "rows.hpp"

namespace emgp::EMGP_ISA {
namespace {

// Replaces a frame's invalid values by their expectation given the others, for a Gaussian of zero
// mean. A frame with too many stays invalid.
//
// Arguments: int most (invalid values in a frame), float precision[width][width].
class Fill final : public Op {
 public:
  Fill(Builder& builder, Shape in) noexcept
      : most_(builder.integer(0, in.width)),
        precision_(builder.weights(int64_t{in.width} * in.width)),
        lost_(builder.allocate<int>(most_)),
        pattern_(builder.allocate<float>(in.width)),
        known_(builder.scratch<float>(in.width)),
        rows_(builder.buffer({in.width, most_})),
        result_(builder.result_or_input(in)) {
    out = in;
  }

  void reset() noexcept override {
    fill(pattern_, out.width, 0.0f);
    count_ = 0;
  }

  Frames step(Frames in) noexcept override {
    if (all_finite(in.data, in.count * out.width)) return in;
    for (int t = 0; t < in.count; ++t) complete(in.data + t * out.width, result_ + t * out.width);
    return {result_, in.count};
  }

 private:
  EMGP_HOT void complete(const float* x, float* y) {
    const int width = out.width;
    float *known = known_, *patterns = pattern_;
    ivec changed{};
    for (int i = 0; i < width; i += kLanes) {
      const vec value = load(x + i);
      const vec pattern = select(is_finite(value), vec{}, splat(1));
      changed |= first_lanes(width - i) & (pattern != load(patterns + i));
      store(patterns + i, pattern);
      store(known + i, select(is_finite(value), value, vec{}));
      store(y + i, load(known + i));
    }
    if (any(changed)) regress();
    if (count_ > most_) return fill(y, width, kInvalid);
    for (int m = 0; m < count_; ++m) y[lost_[m]] = -dot(known, rows_ + m * width, width);
  }

  // Eliminates the lost values from each other's rows of the precision matrix.
  [[gnu::cold]] void regress() {
    const int width = out.width;
    count_ = 0;
    for (int c = 0; c < width; ++c) {
      if (pattern_[c] != 0 && count_++ < most_) lost_[count_ - 1] = c;
    }
    if (count_ > most_) return;
    for (int m = 0; m < count_; ++m) copy(precision_ + lost_[m] * width, width, rows_ + m * width);
    for (int m = 0; m < count_; ++m) {
      const float* pivot = rows_ + m * width;
      scale(rows_ + m * width, 1 / pivot[lost_[m]], width);
      for (int other = 0; other < count_; ++other) {
        float* row = rows_ + other * width;
        if (other != m) add_scaled(row, -row[lost_[m]], pivot, width);
      }
    }
  }

  int most_;
  const float* precision_;
  int* lost_;
  float *pattern_, *known_, *rows_, *result_;
  int count_ = 0;
};

}  // namespace

EMGP_OP(fill, Fill)

}  // namespace emgp::EMGP_ISA
