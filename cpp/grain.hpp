// The step of the converter that a stream's samples come from.
#pragma once

#include "op.hpp"

namespace emgp::EMGP_ISA {

// It is the finest step between samples, once that has come several times. Filtered samples have
// none, so the search ends after some seconds.
class Grain {
 public:
  Grain(Builder& builder, int width) : width_(width), last_(builder.allocate<float>(2 * width)) {}

  void reset() {
    fill(last_, 2 * width_, kInvalid);
    finest_ = __builtin_inff();
    steps_ = times_ = 0;
  }

  void seek(const float* samples, int frames) {
    for (; frames > 0 && times_ < kOften && steps_ < kMostSteps; --frames) {
      for (float* last = last_; last < last_ + 2 * width_; last += 2, ++samples) {
        const float step = __builtin_fabsf(*samples - last[0]);
        if (step > kPrecision * __builtin_fabsf(*samples)) take(step, last[1]);
        last[0] = *samples, last[1] = step;
      }
    }
  }

  // NaN while it is not known.
  float size() const { return times_ < kOften ? kInvalid : finest_; }

 private:
  static constexpr float kRounding = 1.1f;    // a text file may keep few digits
  static constexpr float kPrecision = 1e-5f;  // of a sample: any float has a grain far below that
  static constexpr int kOften = 8, kMostSteps = 1 << 15;

  // The slope of a smooth signal repeats a step too, so one that is like the last does not count.
  void take(float step, float last) {
    if (step * kRounding < finest_) finest_ = step, times_ = 0;
    times_ += step < finest_ * kRounding && 2 * __builtin_fabsf(step - last) > step;
    ++steps_;
  }

  int width_;
  float* last_;  // each channel's sample and step
  float finest_ = 0;
  int steps_ = 0, times_ = 0;  // in all, and of the finest
};

}  // namespace emgp::EMGP_ISA
