// The scale of a stream's first block, for the outputs that come before that block is judged.
#pragma once

#include "diagnosis.hpp"
#include "reasons.hpp"

namespace emgp::EMGP_ISA {

// Each step between samples is a vote. While most have been far outside the levels of training, the
// outputs are withheld. The frames go on as they are, so a doubt that passes leaves no trace.
class FirstLook {
 public:
  // It looks at `every` nth frame of a block of so many `frames`, as the levels of training did.
  FirstLook(Builder& builder, int width, int every, int frames)
      : width_(width), every_(every), frames_(frames), last_(builder.allocate<float>(width)) {}

  void reset(const float* means) {
    for (int c = 0; c < width_; ++c) last_[c] = means[c];
    position_ = lead_ = 0;
  }

  // `follows` is 1, or 0 for envelopes, whose step is their value.
  void judge(Frames in, const float* gains, float follows, const Trained& trained,
             const Reasons& reasons) {
    for (int t = 0; t < in.count && position_ < frames_ && lead_ > -kEnough; ++t, ++position_) {
      if (position_ % every_ == 0) vote(in.data + t * width_, gains, follows, trained);
      reasons.doubt_scale(lead_ > 0, t);
    }
  }

 private:
  static constexpr float kTooLoud = 5, kTooQuiet = 16;  // one step varies more than a block's mean
  static constexpr int kEnough = 32;  // a lead of sound steps, which ends the doubt

  // A step is from 0 if that is nearer. The first is from the mean of training, moved by the offset
  // that the channel before shows.
  void vote(const float* frame, const float* gains, float follows, const Trained& trained) {
    float offset = 0;
    for (int c = 0; c < width_; ++c) {
      const float size = __builtin_fabsf(frame[c]) * gains[c];
      float step = __builtin_fabsf(frame[c] - follows * (last_[c] + offset)) * gains[c];
      if (size < step) step = size;
      if (position_ == 0) offset = frame[c] - last_[c];
      // A filter that has just started takes small steps too, but from a value of the usual size.
      const bool quiet = step * kTooQuiet < trained.floor && size < trained.floor;
      if (step > 0) lead_ += quiet || step > kTooLoud * trained.peak ? 1 : -1;
      last_[c] = frame[c];
    }
  }

  int width_, every_, frames_;
  float* last_;
  int position_ = 0, lead_ = 0;  // frames since the reset, and the odd steps less the others
};

}  // namespace emgp::EMGP_ISA
