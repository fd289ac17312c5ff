// Whether the signal as a whole is that of an arm, judged after each block of 50 ms.
#pragma once

#include "diagnosis.hpp"
#include "gain_bounds.hpp"
#include "reasons.hpp"

namespace emgp::EMGP_ISA {

class BandVerdict {
 public:
  BandVerdict(const Readings* groups, int count, const Trained* trained)
      : groups_(groups), count_(count), trained_(trained) {}

  // What ails the whole band is no fault of one electrode.
  bool blames_none() const { return off_scale_ || unworn_ > 0; }

  // Takes the bounds that this block sets on the gain, the gain that the converter's grain shows,
  // and how many electrodes are in use, and faulty. kElectrode means that the others are sound.
  Status update(GainBounds block, float by_grain, int used, int faulty) {
    // A filter that has just started is quieter than any rest, so the first blocks are not kept.
    if (settling_ > 0) block.most *= GainBounds::kSlack;
    const bool flat = block.most == 0;
    const bool idle = !flat && block.most * GainBounds::kFar < 1 && flickers();
    GainBounds gain = gain_;
    if (!flat && !idle) gain.narrow(block);
    off_scale_ = gain.wrong();
    if (off_scale_ && sound_ > 0) {
      --sound_;
      return Status::kArtefact;
    }
    if (settling_ == 0) gain_ = gain;
    settling_ = most(settling_ - 1, 0);
    // A wrong unit shows in the grain at once. So does another converter, until a level refutes it.
    refuted_ |= gain_.refute(by_grain);
    off_scale_ |= GainBounds::is_wrong(by_grain) && !refuted_;
    if (off_scale_) {
      sound_ = unworn_ = 0;
      return Status::kScale;
    }
    weigh_wearing(idle);
    if (idle && sound_ == 0) return Status::kBandOff;
    sound_ = least(sound_ + 1, kArtefactBlocks);
    if (unworn_ >= kPatience || faulty > most(used / 2, 1)) return Status::kBandOff;
    return faulty > 0 ? Status::kElectrode : Status::kOk;
  }

 private:
  // In blocks: how long an odd signal is borne, an artefact lasts, and neighbours may share
  // nothing.
  static constexpr int kPatience = 4, kArtefactBlocks = 20, kApartBlocks = 12;
  static constexpr int kFewestPairs = 5;

  // The last bit of a converter flickers with nothing connected. In a smaller unit, an arm at rest
  // repeats samples too, but between them it moves by less than the grain of training.
  bool flickers() const {
    return mostly([&](const Readings& now) {
      return (now.repeats > 0.1f) & (2 * now.level > trained_->grain * (1 - now.repeats));
    });
  }

  // Open inputs hiss, each on its own. Muscle is duller, and reaches neighbouring electrodes.
  void weigh_wearing(bool idle) {
    const bool active = mostly([&](const Readings& now) { return now.step > 3 * trained_->quiet; });
    const bool hisses = active && mostly([&](const Readings& now) {
                          return now.rougher_than(trained_->all_white);
                        });
    apart_ = active && share_nothing() ? least(apart_ + 1, kApartBlocks) : 0;
    unworn_ = least(most(unworn_ + (idle || hisses ? 1 : -1), 0), 2 * kPatience);
    if (apart_ == kApartBlocks) unworn_ = 2 * kPatience;
  }

  bool share_nothing() const {
    float total = 0;
    int pairs = 0;
    for (int c = 0; c < count_; ++c) {
      const float shared = groups_[c / kLanes].shared[c % kLanes];
      if (__builtin_isfinite(shared)) total += __builtin_fabsf(shared), ++pairs;
    }
    return pairs >= kFewestPairs && total < float(pairs) * trained_->apart;
  }

  // Whether most of the electrodes in use pass a test.
  template <class Test>
  bool mostly(Test test) const {
    vec lead{};
    for (const Readings *now = groups_, *end = now + vectors_for(count_); now < end; ++now) {
      lead += select(test(*now), now->used, -now->used);
    }
    return fold(lead, [](auto a, auto b) { return a + b; }) > 0;
  }

  const Readings* groups_;
  int count_;
  const Trained* trained_;
  GainBounds gain_;
  bool off_scale_ = false, refuted_ = false;
  int unworn_ = 0, apart_ = 0, sound_ = 0, settling_ = kPatience;  // blocks
};

}  // namespace emgp::EMGP_ISA
