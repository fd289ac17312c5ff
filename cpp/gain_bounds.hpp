// How many times stronger or weaker a stream's signal is than that of training.
#pragma once

#include "simd.hpp"

namespace emgp::EMGP_ISA {

// One block cannot tell: rest at a high gain is as loud as a gesture, and a gesture at a low gain
// as quiet as rest. But no arm is louder than its peak or quieter than its rest, so each block
// bounds the gain from both sides, and a stream keeps the tightest bounds that it has seen.
struct GainBounds {
  static constexpr float kSlack = 2;  // times, by which another day may move a bound
  static constexpr float kWrong = 3.5f, kFar = kWrong * kSlack;

  static bool is_wrong(float gain) { return gain > kWrong || gain * kWrong < 1; }

  // Both bounds must agree, since a strong effort or a quiet day moves only one.
  bool wrong() const {
    return (least > kWrong && most > kWrong) || (least * kWrong < 1 && most * kWrong < 1);
  }

  // Whether a bound has come nearer to 1 than to this gain, as ratios go.
  bool refute(float gain) const { return gain < 1 ? least * least > gain : most * most < gain; }

  // Takes in one block's bounds. If they lie far outside these, the gain has changed. Old bounds
  // also fade while the arm works, since work that does not renew them speaks against them.
  void narrow(GainBounds block) {
    const bool changed = block.least > kFar * most || block.most * kFar < least;
    if (block.most > kSlack * most) least *= kFading, most /= kFading;
    if (changed || block.least > least) least = block.least;
    if (changed || block.most < most) most = block.most;
  }

  float least = 0, most = __builtin_inff();

 private:
  static constexpr float kFading = 0.999f;  // in each block: to half in 35 s
};

}  // namespace emgp::EMGP_ISA
