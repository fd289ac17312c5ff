// Whether one electrode is faulty, from what it and the others showed in each block of 50 ms.
//
// A level is the mean absolute step between samples, which no offset or drift changes; for an
// envelope it is the mean value. Muscle can make any pattern of levels for a while, so each symptom
// must last longer than it did on any healthy electrode of the recordings that
// benchmarks/electrodes.py lists.
#pragma once

#include "engine.hpp"
#include "simd.hpp"

namespace emgp::EMGP_ISA {

// What training saw, over all sound channels. Infinity switches a symptom off.
struct Trained {
  float quiet, usual, loud;  // levels
  float floor;               // the quiet one, or 0 if rest can lie under the converter's last bit
  float spread;              // how many times the upper quartile's level one channel may have
  float deafness;            // and how many times less than the lower one's, at its floor
  float white;               // bends over steps, which no active channel has for long
  float all_white;           // and which most never have at once
  float apart;               // a crosstalk under which neighbours cannot be on one arm, or 0
  float repeats;             // a share of them that an active channel never has
  float flat;                // blocks at one value that make a channel flat
  float rest, peak;          // the least and the greatest level of the middle channel
  float grain;               // the converter's step, or 0 if the samples show none
};

// One channel, or a vector of them. All but `step` and `offset` are means over the last few blocks.
template <class Value>
struct Measures {
  Value step;       // the level of this block alone; 0 if its value never changed
  Value level;      // with the hum taken out, like `step` and `bend`; NaN if the block was invalid
  Value bend;       // the mean absolute change of the step
  Value hum;        // the level of what was taken out
  Value repeats;    // the share of samples that equal the one before
  Value shared;     // the correlation of its steps with those of the next channel
  Value crosstalk;  // the larger size of that and the one before it; NaN if it tells nothing
  Value offset;     // of its last sample from the mean of training

  // The means tell of an earlier spike, and not of this block, if its own step is far lower.
  auto rougher_than(float limit) const { return (2 * step > level) & (bend > limit * level); }
};
using Reading = Measures<float>;

struct Readings : Measures<vec> {
  vec used;  // 1, or 0 for a channel that gives zeros whatever it shows, and for a spare lane

  EMGP_INLINE Reading operator[](int i) const {
    return {step[i], level[i], bend[i], hum[i], repeats[i], shared[i], crosstalk[i], offset[i]};
  }
};

// Quartiles over the channels that are in use. They are NaN if there are too few to compare.
struct Others {
  float low, middle, high;  // of the level
  float hum;                // the upper one
};

class Diagnosis {
 public:
  Condition fault() const { return fault_; }

  void update(const Reading& now, const Others& others, const Trained& trained) {
    count_swings(now, others, trained);
    const Symptom symptom = symptom_of(now, others, trained);
    if (symptom.fault == Condition::kGood) {
      suspicion_ = suspicion_ > kForgiven ? suspicion_ - kForgiven : 0;
      probation_ -= 1 / blocks_to_clear(now.level);
      if (probation_ <= 0) fault_ = Condition::kGood, probation_ = 0;
      return;
    }
    suspicion_ += 1.001f / symptom.blocks;
    if (suspicion_ < 1) return;
    fault_ = symptom.fault, suspicion_ = 0, probation_ = 1;
    accused_at_ = now.step == 0 ? 0 : now.level;
  }

 private:
  struct Symptom {
    Condition fault;
    float blocks;  // for which it must last
  };

  static constexpr float kNever = __builtin_inff();

  static bool differ(float a, float b, float times) { return a > b * times || b > a * times; }

  Symptom symptom_of(const Reading& now, const Others& others, const Trained& trained) const {
    if (now.step == 0 && trained.flat < kNever) return {flat_or_railed(now, trained), trained.flat};

    // Far under the noise of any electrode on skin, or deaf to a contraction of the whole arm.
    const bool under_floor = now.step * 5 < trained.floor && !(now.step * 4 > others.high);
    const bool deaf = now.level < 1.2f * trained.quiet && now.level * trained.deafness < others.low;
    if (under_floor || deaf) return {Condition::kFaint, 4};

    // One spike raises the mean for several blocks, but not their own steps.
    const float held = now.step < now.level ? now.step : now.level;
    const bool active = held > 4 * trained.quiet && held > trained.usual;
    if (active && now.repeats > trained.repeats) return {Condition::kRailed, 6};
    const auto named = [&](Condition fault) {
      return now.repeats > 0.6f * trained.repeats ? Condition::kRailed : fault;
    };

    if (now.hum > 2 * trained.usual && now.hum > 4 * others.hum && now.hum > 8 * now.step) {
      return {named(Condition::kLifted), 6};
    }
    if (held > 7 * trained.loud && held > 4 * others.high) return {named(Condition::kNoisy), 4};
    const bool white = active && held > 2 * trained.usual && now.rougher_than(trained.white);
    const bool unmoved = missed_ >= 2 && float(missed_) * lead_at_rest_ > 2 * trained.spread;
    if (white || unmoved) return {named(Condition::kNoisy), 8};
    if (missed_ >= 4 && alone_ >= kAloneBlocks && now.level > 1.5f * trained.quiet) {
      return {now.hum > now.level ? Condition::kLifted : Condition::kNoisy, 1};
    }
    if (held > trained.spread * others.high) return {named(Condition::kNoisy), 20};
    // A muscle that works this hard reaches the neighbouring electrodes too.
    const bool loudest = 2 * held > trained.loud && held > 2.5f * others.high;
    if (loudest && now.crosstalk < 1.35f * trained.apart) {
      return {named(Condition::kNoisy), now.level > trained.loud ? 40.0f : 80.0f};
    }
    return {Condition::kGood, 0};
  }

  static Condition flat_or_railed(const Reading& now, const Trained& trained) {
    return __builtin_fabsf(now.offset) > trained.loud ? Condition::kRailed : Condition::kFlat;
  }

  // Noise keeps its level while the arm rests and works. Counts the swings of the others since the
  // channel's own level last moved, and the blocks in which it shared nothing with a neighbour.
  void count_swings(const Reading& now, const Others& others, const Trained& trained) {
    const float level = now.level;
    if (differ(level, steady_at_, 1.35f) || !(others_at_ > 0)) {
      steady_at_ = level, others_at_ = others.middle;
      missed_ = alone_ = 0, lead_at_rest_ = 0;
      return;
    }
    steady_at_ += (level - steady_at_) * 0.1f;
    if (differ(others.middle, others_at_, 2)) {
      others_at_ = others.middle;
      missed_ = least(missed_ + 1, kMissedSwings);
    }
    const bool should_share = others.middle > level || level > 4 * trained.quiet;
    const bool alone = missed_ > 0 && now.crosstalk < trained.apart;
    alone_ = alone ? least(alone_ + should_share, kAloneBlocks) : 0;
    const bool at_rest = others.middle < 2.5f * trained.quiet;
    if (at_rest && level > lead_at_rest_ * others.high) lead_at_rest_ = level / others.high;
  }

  // Some faults show only at rest and some only in a contraction, so a channel is not taken back
  // until its level has also left the one at which it was accused. Muscle can outshout noise.
  float blocks_to_clear(float level) const {
    if (!differ(level, accused_at_, 1.5f)) return kNever;
    return fault_ == Condition::kNoisy && level > accused_at_ ? 200 : 5;
  }

  static constexpr int kMissedSwings = 6;  // the most that count
  static constexpr int kAloneBlocks = 60;
  static constexpr float kForgiven = 0.25f;  // by a block with no symptom

  Condition fault_ = Condition::kGood;
  float suspicion_ = 0, probation_ = 0;  // the first accuses at 1, and the second clears at 0
  float accused_at_ = 0, steady_at_ = 0, others_at_ = 0;  // levels
  int missed_ = 0, alone_ = 0;
  float lead_at_rest_ = 0;  // the most times that it had the level of the resting others
};

}  // namespace emgp::EMGP_ISA
