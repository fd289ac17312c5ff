// Tells a wearer whose gestures have all changed from one who is doing something else.
#pragma once

#include "drift.hpp"

namespace emgp::EMGP_ISA {

// Either looks unknown from one moment to the next. But chores flicker or stay on one class, while
// commands show one steady gesture after another. When four of the last six movements were held as
// different gestures, and most of those were doubted, they teach the model after all. Early
// in a wearing, when a change is likeliest, three doubted ones are enough.
class Sequence {
 public:
  Sequence(Builder& builder, const Gestures& gestures, Drift& drift) noexcept
      : g_(gestures), drift_(drift), holds_(builder.allocate<float>(kMovements * g_.width)) {}

  void clear() {
    fill(movements_, kMovements, {});
    last_ = 0;
  }

  // A new movement has lasted long enough to count.
  void begin() {
    last_ = (last_ + 1) % kMovements;
    movements_[last_] = {};
  }

  // The last movement has gone on too long for a command.
  void lingers() { movements_[last_] = {}; }

  // The last movement was held as class k, at the squared distance `reach` from rest. Returns
  // whether the doubted ones have now taught.
  bool held(const float* hold, int k, float reach, bool doubted, bool newly_worn) {
    if (reach < kClear * float(g_.width)) return false;  // it may be a restless arm
    // One untrained gesture can pass for several, so only the last of like holds counts.
    for (int m = 0; m < kMovements; ++m) {
      const float apart = squared_distance(hold, holds_ + m * g_.width, g_.width);
      if (apart < kAlike * reach) movements_[m] = {};
    }
    movements_[last_] = {k, doubted};
    copy(hold, g_.width, holds_ + last_ * g_.width);
    if (different(true) < kDoubted || (!newly_worn && different(false) < kDifferent)) return false;
    for (int m = 0; m < kMovements; ++m) {
      if (movements_[m].doubted) drift_.keep(holds_ + m * g_.width, kWeight, movements_[m].label);
      movements_[m].doubted = false;
    }
    return true;
  }

 private:
  static constexpr int kMovements = 6, kDifferent = 4, kDoubted = 3;
  static constexpr float kWeight = 2;                    // as its gesture's other holds were lost
  static constexpr float kClear = 1.5f, kAlike = 0.25f;  // for each dimension, and of the reach

  struct Movement {
    int label = -1;
    bool doubted = false;
  };

  int different(bool only_doubted) const {
    int count = 0;
    for (int k = 0; k < g_.classes; ++k) {
      bool shown = false;
      for (const Movement& m : movements_) shown |= m.label == k && (m.doubted || !only_doubted);
      count += shown;
    }
    return count;
  }

  const Gestures& g_;
  Drift& drift_;
  float* holds_;  // (kMovements, width)
  Movement movements_[kMovements];
  int last_ = 0;
};

}  // namespace emgp::EMGP_ISA
