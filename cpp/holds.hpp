// Which frames may teach the model.
#pragma once

#include "sequence.hpp"
#include "wariness.hpp"

namespace emgp::EMGP_ISA {

// Cuts the first three seconds of each gesture, after its onset, into holds of up to a second.
// Familiar ones wait in a queue, and teach only once it has full holds of three classes, rest
// included. So neither a long grip nor a chore that flickers among gestures draws a class to
// itself.
class Holds {
 public:
  Holds(Builder& builder, const Gestures& gestures, Drift& drift, Wariness& wariness) noexcept
      : g_(gestures),
        drift_(drift),
        wariness_(wariness),
        sequence_(builder, gestures, drift),
        onset_(g_.frames(0.16f)),
        shortest_(g_.frames(0.3f)),
        steady_(g_.frames(0.7f)),
        longest_(g_.frames(1)),
        lingering_(g_.frames(8)),
        total_(builder.allocate<float>(g_.width)),
        apart_(builder.scratch<float>(g_.width)) {
    if (!drift.learns()) return;
    queue_ = {builder.learned(int64_t{kWaiting} * PackedRows::size(g_.width)), g_.width};
    labels_ = builder.learned(kWaiting);
    weights_ = builder.learned(kWaiting);
  }

  void start_wearing() { sequence_.clear(); }

  // Class k takes the lead, and any frames that were not finished are dropped.
  void begin(int k) {
    class_ = k;
    age_ = finished_ = 0;
    drop();
  }

  // Takes a frame with the chance that it is unknown. Returns whether the hold is full.
  bool add(const float* frame, float doubt) {
    age_ = least(age_, lingering_ + 1) + 1;
    if (class_ != g_.rest && age_ == onset_ + 1) sequence_.begin();
    if (class_ != g_.rest && age_ > lingering_) sequence_.lingers();
    if (age_ <= onset_) return false;
    add_scaled(total_, 1, frame, g_.width);
    doubts_ += doubt;
    return ++count_ == longest_;
  }

  // Ends a hold. Returns whether the drift has to be fitted again.
  [[gnu::cold]] bool finish() {
    bool changed = false;
    if (count_ >= shortest_) {
      scale(total_, 1 / float(count_), g_.width);
      const float misfit = g_.misfit(total_, nullptr, apart_);
      const float reach = squared_distance(total_, g_.centres + g_.rest * g_.width, g_.width);
      changed = as_trained(misfit, reach);
      if (changed) drift_.retreat();
      if (finished_ < kEachGesture) changed |= learn(misfit, reach);
    }
    drop();
    return changed;
  }

 private:
  static constexpr int kWaiting = 16, kEachGesture = 3, kVariety = 3;
  static constexpr float kMostDoubt = 0.15f, kDoubted = 0.7f, kFarBetter = 0.5f, kFamiliar = 0.36f;
  static constexpr float kOdd = 0.1f;  // of the reach: early in a wearing, doubt has had no time

  // Takes one of a gesture's first holds. Returns whether it has taught.
  bool learn(float misfit, float reach) {
    const float doubt = doubts_ / float(count_);
    bool taught = false;
    if (wariness_.busy()) {
      fill(labels_, kWaiting, 0.0f);
    } else if (doubt < kMostDoubt) {
      enqueue();
      taught = teach();
    }
    const bool opens_a_gesture = class_ != g_.rest && finished_ == 0 && count_ >= steady_;
    const bool newly_worn = wariness_.newly_worn();
    const bool doubted = newly_worn ? misfit > kOdd * reach : doubt > kDoubted;
    if (opens_a_gesture && sequence_.held(total_, class_, reach, doubted, newly_worn)) {
      wariness_.calm();
      taught = true;
    }
    ++finished_;
    return taught;
  }

  void drop() {
    count_ = 0;
    doubts_ = 0;
    fill(total_, g_.width, 0.0f);
  }

  // Whether the trained classes know this hold far better than the moved ones do. No doubt stands
  // in the way of this test, and nor does a class that leads for good, so normal use brings the
  // model back from anywhere.
  bool as_trained(float misfit, float reach) const {
    return misfit < kFamiliar * reach &&
           misfit < kFarBetter * g_.misfit(total_, drift_.moves(), apart_);
  }

  void enqueue() {
    constexpr int kLast = kWaiting - 1;
    queue_.advance(0, kWaiting);
    queue_.set(kLast, total_);
    copy(labels_ + 1, kLast, labels_);
    copy(weights_ + 1, kLast, weights_);
    labels_[kLast] = float(class_ + 1);
    weights_[kLast] = float(count_) / float(longest_);
  }

  int label(int place) const {
    const float stored = labels_[place];
    return 1 <= stored && stored <= float(g_.classes) ? int(stored) - 1 : -1;
  }

  bool teach() {
    int variety = 0;
    for (int k = 0; k < g_.classes; ++k) {
      bool shown = false;
      for (int place = 0; place < kWaiting; ++place) {
        shown |= label(place) == k && __builtin_fabsf(weights_[place]) == 1;
      }
      variety += shown;
    }
    if (variety < least(kVariety, g_.classes)) return false;
    for (int place = 0; place < kWaiting; ++place) {
      if (label(place) >= 0 && weights_[place] > 0) {
        queue_.get(place, apart_);
        drift_.keep(apart_, weights_[place], label(place));
        weights_[place] = -weights_[place];
      }
    }
    return true;
  }

  const Gestures& g_;
  Drift& drift_;
  Wariness& wariness_;
  Sequence sequence_;
  int onset_, shortest_, steady_, longest_, lingering_;  // in frames
  float *total_, *apart_;
  // Learned, oldest first: each hold, its class plus 1, and its weight, negated once it has taught.
  PackedRows queue_;
  float *labels_, *weights_;
  int class_ = 0, age_ = 0, count_ = 0, finished_ = 0;
  float doubts_ = 0;
};

}  // namespace emgp::EMGP_ISA
