// The chance that a movement is none of the trained gestures.
#pragma once

#include "elementary.hpp"
#include "gestures.hpp"

namespace emgp::EMGP_ISA {

// The evidence is the misfit: the squared distance, over the last sixth of a second, from the
// frames to what the leading gesture expects. It is set against a limit that grows with their
// distance from rest, so it is nearly an angle, which drift and effort change little. Other
// movement comes in bouts, so the prior is `busy`: its recent share of all movement.
class Wariness {
 public:
  Wariness(Builder& builder, const Gestures& gestures, bool learns) noexcept
      : g_(gestures),
        seen_(builder.allocate<float>(g_.width)),
        lately_(builder.allocate<float>(g_.width)),
        expected_(builder.allocate<float>(g_.width)),
        monotony_(builder.allocate<float>(g_.classes)),
        usual_(learns ? builder.learned(2) : builder.allocate<float>(2)) {}

  bool busy() const { return busy_ > 0.5f; }

  // Whether few gestures have been accepted yet in this wearing, so that they may all have changed.
  bool newly_worn() const { return accepted_s_ < kNewS; }

  // The wearer has shown that the doubted movements were gestures. The limit widens, until it has
  // learned anew what is usual, or a chore shows itself.
  void calm() {
    busy_ = kLeastBusy;
    leniency_ = kLenient;
    accepted_s_ = kNewS;
    usual_[0] = usual_[1] = 0;
  }

  // Forgets the last frames.
  void restart() {
    mass_ = 0;
    leader_ = grip_ = g_.rest;
    fill(seen_, g_.width, 0.0f);
    fill(lately_, g_.width, 0.0f);
    fill(expected_, g_.width, 0.0f);
  }

  // The band may have been put on anew.
  void start_wearing(bool learning) {
    busy_ = kUsuallyBusy;
    leniency_ = 1;
    accepted_s_ = 0;
    fill(monotony_, g_.classes, 0.0f);
    if (learning) scale(usual_, kCarried, 2);
  }

  // Takes a frame that is best explained by `state` at some `effort`, and gives the chance.
  // `mean` and `at_rest` are where that state and rest lie now.
  float judge(const float* frame, const float* mean, const float* at_rest, int state, float effort,
              bool learning) {
    take_in(frame, mean, effort);
    if (mass_ < kSettled) return 0;
    const int k = state % g_.classes;
    const float reach = squared_distance(seen_, at_rest, g_.width);
    led_s_ = k == leader_ ? led_s_ + g_.frame_s : 0;
    leader_ = k;
    if (k == g_.rest) {
      rest(reach);
      return 0;
    }

    note_monotony(k, reach);
    const float misfit = squared_distance(seen_, expected_, g_.width);
    // A gesture must also fit clearly better than rest does at some gain.
    const float ratio = misfit / rests_misfit(at_rest, reach);
    const float beyond_rest = logarithm(ratio * ratio * ratio / leniency_);
    float excess = logarithm(misfit) - log_limit(k, reach);
    if (beyond_rest > excess) excess = beyond_rest;
    const float evidence = within(kFirmness * excess, -kMostEvidence, kMostEvidence);
    const float odds = exp(splat(evidence))[0] * busy_;
    const float doubt = odds / (odds + 1 - busy_);
    note_bout(k, doubt);
    if (learning && !busy() && doubt < 0.5f) {
      accepted_s_ += g_.frame_s;
      usual_[0] += (misfit - usual_[0]) * g_.alpha(kUsualS);
      usual_[1] += (1 - usual_[1]) * g_.alpha(kUsualS);
    }
    return doubt;
  }

 private:
  // Memories, in seconds.
  static constexpr float kFramesS = 0.167f, kBoutS = 3, kCalmingS = 15, kUsualS = 60;
  static constexpr float kLatelyS = 0.7f, kMonotonyS = 8, kReliefS = 2;
  static constexpr float kGripS = 4, kNewS = 10;
  static constexpr float kLeastBusy = 0.02f, kUsuallyBusy = 0.1f, kMostBusy = 0.95f;
  static constexpr float kSettled = 0.5f;  // of an average's full weight, before it is judged
  static constexpr float kFirmness = 3, kMostEvidence = 7;
  static constexpr float kWide = 0.38f, kNarrow = 0.1f, kWandering = 0.09f;  // shares of the reach
  static constexpr float kNoise = 0.35f, kStill = 0.4f, kRestlessGrip = 0.3f;  // for each dimension
  // In all: smooth envelopes lose none of their noise to the average.
  static constexpr float kLeastNoise = 7, kAcrossNoise = 4;
  static constexpr float kAcross = 0.65f, kLenient = 3;
  static constexpr float kSlightDoubt = 0.25f;
  static constexpr float kMonotony = 0.9f;  // the most that it takes off the limit
  static constexpr float kCarried = 0.5f, kHalfSure = 0.15f;  // of the usual misfit's weight

  static float within(float x, float low, float high) {
    return x > high ? high : x > low ? x : low;
  }
  [[gnu::noinline]] static float logarithm(float x) { return log(splat(x))[0]; }

  void take_in(const float* frame, const float* mean, float effort) {
    mass_ += g_.alpha(kFramesS) * (1 - mass_);
    const float alpha = g_.alpha(kFramesS) / mass_, slowly = g_.alpha(kLatelyS);
    const auto average = [&](vec now, vec before) { return fma(now - before, alpha, before); };
    for (int i = 0; i < g_.width; i += kLanes) {
      const vec expected = fma(load(g_.effort + i), effort, load(mean + i));
      const vec seen = average(load(frame + i), load(seen_ + i)), lately = load(lately_ + i);
      store(seen_ + i, seen);
      store(lately_ + i, fma(seen - lately, slowly, lately));
      store(expected_ + i, average(expected, load(expected_ + i)));
    }
  }

  // A share of the squared distance from rest at the gain that fits best, and some room for noise.
  float rests_misfit(const float* at_rest, float reach) const {
    const float along = dot(seen_, g_.effort, g_.width) - dot(at_rest, g_.effort, g_.width);
    const float across = reach - along * along / (dot(g_.effort, g_.effort, g_.width) + 1e-9f);
    return kAcross * across + kAcrossNoise;
  }

  // A gesture that has been accepted for a while is a grip, until rest or real doubt. Its slight
  // doubts are no sign of a bout: they would add up until the grip was dropped.
  void note_bout(int k, float doubt) {
    if (k == grip_ && doubt > 0.5f) grip_ = g_.rest;
    if (led_s_ > kGripS && doubt < kSlightDoubt) grip_ = k;
    if (k == grip_ && doubt > busy_) return;
    busy_ = within(busy_ + (doubt - busy_) * g_.alpha(kBoutS), kLeastBusy, kMostBusy);
  }

  // A chore stays near one gesture and wanders about it. A grip is still while it wanders little
  // more than its noise does.
  void note_monotony(int k, float reach) {
    const float much = k == grip_ ? kRestlessGrip * float(g_.width) : kWandering * reach;
    const float wandering = squared_distance(seen_, lately_, g_.width) / much;
    scale(monotony_, 1 - g_.alpha(kMonotonyS), g_.classes);
    monotony_[k] += g_.alpha(kMonotonyS) * within(wandering, 0, 1);
    if (monotony_[k] > 0.5f) leniency_ = 1, accepted_s_ = kNewS;  // these are no commands
  }

  // Commands have a still arm between them, so stillness also ends the monotony of one gesture.
  void rest(float reach) {
    grip_ = g_.rest;
    if (busy_ > kUsuallyBusy) busy_ += (kUsuallyBusy - busy_) * g_.alpha(kCalmingS);
    if (reach < kStill * float(g_.width)) scale(monotony_, 1 - g_.alpha(kReliefS), g_.classes);
  }

  // The limit starts wide, to let drift in. It shrinks with monotony, and towards this wearer's
  // usual misfit, as that becomes known.
  float log_limit(int k, float reach) const {
    const float wide = leniency_ * kWide * (reach + kNoise * float(g_.width) + kLeastNoise) *
                       (1 - kMonotony * monotony_[k]);
    const float first = logarithm(wide);
    const float total = usual_[0], weight = usual_[1];
    if (!(weight > 0)) return first;
    const float own = logarithm(total / weight + kNarrow * reach);
    return own < first ? first + (own - first) * weight / (weight + kHalfSure) : first;
  }

  const Gestures& g_;
  float *seen_, *lately_, *expected_;  // moving averages (width)
  float* monotony_;  // each class's share of the last seconds of wandering movement
  float* usual_;     // learned: a moving average of accepted misfits, and one of 1
  float mass_ = 0, busy_ = kUsuallyBusy, leniency_ = 1, accepted_s_ = 0, led_s_ = 0;
  int leader_ = 0, grip_ = 0;  // classes; with no grip, that is rest
};

}  // namespace emgp::EMGP_ISA
