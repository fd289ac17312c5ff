#include "small_code.hpp"
// It sets the level for all that follows.
#include "band_verdict.hpp"
#include "first_look.hpp"
#include "grain.hpp"

namespace emgp::EMGP_ISA {
namespace {

// Makes the channel of a faulty electrode invalid until it recovers, and every channel while the
// signal as a whole is not that of an arm. What one block shows applies from the next.
//
// Arguments: Reasons clock, int every (nth frame is looked at), int looks (in a block),
// int envelopes, float trained[] (a Trained), float gains[channels] (0 for one that always gives
// zeros), float means[channels], op cleaner (which takes out the hum, and whose frames are the ones
// passed on).
class Contact final : public Op {
 public:
  Contact(Builder& builder, Shape in) noexcept
      : reasons_(builder),
        width_(in.width),
        every_(builder.integer(1, 1024)),
        looks_(builder.integer(1)),
        block_(builder.product(every_, looks_)),
        first_look_(builder, width_, every_, block_),
        grain_(builder, width_),
        follows_(builder.integer(0, 1) ? 0.0f : 1.0f),
        trained_(reinterpret_cast<const Trained*>(builder.weights(sizeof(Trained) / 4))),
        gains_(builder.weights(width_)),
        means_(builder.weights(width_)),
        cleaner_(builder.op(in)),
        groups_(vectors_for(width_)),
        meters_(builder.allocate<Meter>(groups_)),
        readings_(builder.allocate<Readings>(groups_)),
        diagnoses_(builder.allocate<Diagnosis>(width_)),
        band_(readings_, width_, trained_),
        faulty_(builder.allocate<float>(width_ + 2)),
        row_(builder.scratch<float>(width_ + 1)),
        mask_(builder.allocate<float>(width_)),
        report_{width_, builder.allocate<Condition>(width_), builder.allocate<Condition>(width_),
                builder.allocate<uint32_t>(width_)},
        result_(builder.result_or_input(in)) {
    out = in;
    builder.require(cleaner_->out.width == width_, "the cleaner changes the channels");
    if (builder.machine.electrodes.channels == 0) builder.machine.electrodes = report_;
  }

  [[gnu::cold]] void reset() noexcept override {
    reasons_.reset();
    first_look_.reset(means_);
    grain_.reset();
    cleaner_->reset();
    for (int group = 0; group < groups_; ++group) {
      const int c = group * kLanes;
      meters_[group] = Meter{};
      readings_[group] = Readings{};
      readings_[group].level = splat(kInvalid);
      readings_[group].used =
          select(first_lanes(width_ - c) & (load(gains_ + c) > 0), splat(1), vec{});
    }
    used_ = 0;
    for (int c = 0; c < width_; ++c) used_ += gains_[c] > 0;
    fill(diagnoses_, width_, Diagnosis{});
    fill(faulty_, width_ + 2, 0.0f);
    band_ = BandVerdict(readings_, width_, trained_);
    fill(report_.now, width_, Condition::kGood);
    fill(report_.latest, width_, Condition::kGood);
    fill(report_.left_out, width_, uint32_t{0});
    position_ = 0;
    verdict_ = Status::kOk;
    all_well_ = true;
    set_mask();
  }

  Frames step(Frames in) noexcept override {
    const Frames clean = cleaner_->step(in);
    const int frames = least(in.count, clean.count);
    first_look_.judge({in.data, frames}, gains_, follows_, *trained_, reasons_);
    bool changed = false;
    for (int first = 0; first < frames;) {
      const int count = least(frames - first, block_ - position_), at = first * width_;
      if (trained_->grain > 0) grain_.seek(in.data + at, count);
      for (int c = 0; c < width_; c += kLanes) {
        measure(in.data + at + c, clean.data + at + c, count, meters_[c / kLanes]);
      }
      if (masks_ && !changed) copy(clean.data, at, result_);
      changed |= masks_;
      if (changed) apply_mask(clean.data + at, count, result_ + at);
      if (verdict_ != Status::kOk) reasons_.give(verdict_, first, first + count);
      first += count;
      position_ += count;
      if (position_ == block_) end_block();
    }
    reasons_.advance(frames);
    return {changed ? result_ : clean.data, frames};
  }

 private:
  // The share of a block in a reading's means, and in its correlation.
  static constexpr float kNew = 0.3f, kNewShared = 0.1f;
  static constexpr float kGaussian =
      0.6366f;  // the squared mean of |x| over the mean of its square

  struct Sums {
    vec steps{}, bends{}, hum{}, repeats{}, shared{};
  };
  struct Meter {
    vec raw = splat(kInvalid), clean{}, step{};  // at the last look
    vec next = splat(kInvalid);                  // the clean value of the next channel
    Sums sums;                                   // over the block
    vec was_flat{};                              // 1 if it was in its last valid block
  };

  EMGP_HOT void measure(const float* raw, const float* clean, int count, Meter& meter) const {
    if (position_ == 0) {
      const ivec starts = ~is_finite(meter.raw + meter.step);
      meter.raw = select(starts, load(raw), meter.raw);
      meter.clean = select(starts, load(clean), meter.clean);
      meter.step = select(starts, vec{}, meter.step);
      meter.sums = Sums{};
    }
    const int first = (every_ - position_ % every_) % every_, stride = every_ * width_;
    const auto each_look = [&](auto look) EMGP_INLINE_LAMBDA {
      const float *x = raw + first * width_, *y = clean + first * width_;
      for (int left = (count - first + every_ - 1) / every_; left > 0; --left) {
        look(x, y);
        x += stride, y += stride;
      }
    };
    if (raw != clean || any(meter.raw != meter.clean)) {
      vec last_x = meter.raw, last_y = meter.clean, hum = meter.sums.hum;
      each_look([&](const float* x, const float* y) EMGP_INLINE_LAMBDA {
        hum += abs((load(x) - last_x) - (load(y) - last_y));
        last_x = load(x), last_y = load(y);
      });
      meter.sums.hum = hum;
    }

    vec last_x = meter.raw, repeats = meter.sums.repeats;
    const auto count_repeats = [&](const float* x, const float*) EMGP_INLINE_LAMBDA {
      repeats = select(load(x) == last_x, repeats + 1, repeats);
      last_x = load(x);
    };
    constexpr bool kApart = kRegisters == 8;  // too few for one loop
    if (kApart) each_look(count_repeats);
    const float follows = follows_;
    vec last_y = meter.clean, last_step = meter.step, last_next = meter.next;
    vec steps = meter.sums.steps, bends = meter.sums.bends, shared = meter.sums.shared;
    each_look([&](const float* x, const float* y) EMGP_INLINE_LAMBDA {
      if (!kApart) count_repeats(x, y);
      const vec step = load(y) - last_y * follows;
      last_y = load(y);
      bends += abs(step - last_step);
      steps += abs(step);
      last_step = step;
      shared = fma(step, load(y + 1) - last_next, shared);
      last_next = load(y + 1);
    });
    meter.raw = last_x, meter.clean = last_y, meter.step = last_step, meter.next = last_next;
    meter.sums = {steps, bends, meter.sums.hum, repeats, shared};
  }

  void apply_mask(const float* x, int count, float* y) const {
    // Last channels first: they may spill into the next row.
    for (int c = (vectors_for(width_) - 1) * kLanes; c >= 0; c -= kLanes) {
      const vec mask = load(mask_ + c);
      for (int i = c; i < count * width_; i += width_) {
        store(y + i, select(mask == 1, load(x + i), mask));
      }
    }
  }

  void end_block() {
    position_ = 0;
    correlate();
    bool all_valid = true;
    for (int group = 0; group < groups_; ++group) all_valid &= read(group);
    const Others others = survey();
    const GainBounds block = bound_gain();
    const bool blames = !band_.blames_none();
    int faulty = 0;
    for (int c = 0; c < width_; ++c) {
      const Reading now = readings_[unsigned(c) / kLanes][unsigned(c) % kLanes];
      if (blames && gains_[c] > 0 && __builtin_isfinite(now.level)) {
        diagnoses_[c].update(now, others, *trained_);
      }
      faulty += is_faulty(c);
    }
    verdict_ = band_.update(block, grain_.size() / trained_->grain, used_, faulty);
    const bool was_well = all_well_;
    all_well_ = all_valid && verdict_ == Status::kOk;
    if (was_well && all_well_) return;
    for (int c = 0; c < width_; ++c) faulty_[c + 1] = is_faulty(c);
    set_mask();
    report();
  }

  bool is_faulty(int c) const { return diagnoses_[c].fault() != Condition::kGood; }

  // Adds this block to each channel's correlation with the next, which is NaN where it cannot be
  // known. Leaves their sizes in `row_`, from its second place on.
  void correlate() {
    for (int group = 0; group < groups_; ++group) {
      const vec steps =
          select(readings_[group].used > 0, meters_[group].sums.steps, splat(kInvalid));
      store(row_ + group * kLanes, steps);
    }
    row_[groups_ * kLanes] = kInvalid;
    for (int group = 0; group < groups_; ++group) {
      const float* steps = row_ + group * kLanes;
      const vec now =
          meters_[group].sums.shared / load(steps) * (kGaussian * float(looks_) / load(steps + 1));
      vec& shared = readings_[group].shared;
      const vec mean = select(is_finite(shared), shared + (now - shared) * kNewShared, now * 0.5f);
      shared = select(is_finite(now), mean, splat(kInvalid));
    }
    row_[0] = kInvalid;
    for (int group = 0; group < groups_; ++group)
      store(row_ + 1 + group * kLanes, abs(readings_[group].shared));
  }

  // Returns whether the block was valid in every channel that is in use.
  bool read(int group) {
    const int c = group * kLanes;
    Meter& meter = meters_[group];
    Readings& now = readings_[group];
    const float share = 1 / float(looks_);
    const vec unit = load(gains_ + c) * share, step = meter.sums.steps * unit;
    const ivec running = is_finite(now.level), flat = meter.sums.repeats == float(looks_);
    const auto update = [&](vec& mean, vec block) EMGP_INLINE_LAMBDA {
      mean = select(running, mean + (block - mean) * kNew, block);
    };
    now.step = select(flat, step * (1 - follows_), step);
    update(now.level, step);
    update(now.bend, meter.sums.bends * unit);
    update(now.hum, meter.sums.hum * unit);
    update(now.repeats, meter.sums.repeats * share);
    const vec before = load(row_ + c), after = abs(now.shared);
    const ivec beside_a_fault = load(faulty_ + c) + load(faulty_ + c + 2) > 0;
    const vec crosstalk = select((before > after) | ~is_finite(after), before, after);
    now.crosstalk = select(beside_a_fault, splat(kInvalid), crosstalk);
    now.offset = (meter.raw - load(means_ + c)) * load(gains_ + c);
    const ivec valid = is_finite(now.level);
    meter.was_flat = select(valid, select(flat, splat(1), vec{}), meter.was_flat);
    return !any(~valid & (now.used > 0));
  }

  Others survey() {
    const int count = line_up(&Readings::level);
    if (count < 3) return {kInvalid, kInvalid, kInvalid, kInvalid};
    const int lower = most(count / 4, 1), upper = count - 1 - lower;
    Others others = quartiles(lower, count / 2, upper);
    bool hums = false;
    for (int group = 0; group < groups_; ++group) hums |= any(readings_[group].hum > 0);
    if (!hums) return others;
    line_up(&Readings::hum);
    others.hum = quartiles(upper, upper, upper).high;
    return others;
  }

  // Most channels must show a level, so that a fault of half of them is not taken for a gain.
  GainBounds bound_gain() {
    const int count = line_up(&Readings::step);
    if (count == 0) return {0, 0};
    const Others middles = quartiles((count - 1) / 2, count / 2, 0);
    return {middles.low / trained_->peak, middles.middle / trained_->rest};
  }

  // Sets `row_` to one measure of the sound channels and to infinity elsewhere. Returns their
  // number.
  int line_up(vec Readings::* measure) {
    vec count{};
    for (int group = 0; group < groups_; ++group) {
      const Readings& now = readings_[group];
      const ivec sound = (now.used > load(faulty_ + 1 + group * kLanes)) & is_finite(now.level);
      store(row_ + group * kLanes, select(sound, now.*measure, splat(__builtin_inff())));
      count = select(sound, count + 1, count);
    }
    return int(fold(count, [](auto a, auto b) { return a + b; }));
  }

  // The values of `row_` at three ranks. Each is the largest with no more than so many under it.
  EMGP_HOT Others quartiles(int lower, int middle, int upper) const {
    vec low{}, mid{}, high{};
    for (int c = 0; c < width_; c += kLanes) {
      const vec own = load(row_ + c);
      ivec rank{};
      for (int j = 0; j < width_; ++j) rank -= own > row_[j];
      low = select(rank <= lower, larger(low, own), low);
      mid = select(rank <= middle, larger(mid, own), mid);
      high = select(rank <= upper, larger(high, own), high);
    }
    const auto top = [](vec v) { return fold(v, [](auto a, auto b) { return a > b ? a : b; }); };
    return {top(low), top(mid), top(high), 0};
  }

  void set_mask() {
    masks_ = false;
    for (int c = 0; c < width_; ++c) {
      const bool sound = verdict_ <= Status::kElectrode && !is_faulty(c);
      mask_[c] = !sound ? kInvalid : gains_[c] > 0 ? 1 : 0;
      masks_ |= mask_[c] != 1;
    }
  }

  void report() {
    for (int c = 0; c < width_; ++c) {
      const int group = c / kLanes, lane = c % kLanes;
      Condition condition = band_.blames_none() ? Condition::kGood : diagnoses_[c].fault();
      const bool guarded = gains_[c] > 0 && !__builtin_isfinite(readings_[group].level[lane]);
      if (condition == Condition::kGood && guarded) {
        condition = meters_[group].was_flat[lane] > 0 ? Condition::kFlat : Condition::kMissing;
      }
      report_.now[c] = condition;
      if (condition <= Condition::kMissing) continue;
      report_.latest[c] = condition;
      report_.left_out[c] += uint32_t(block_);
    }
  }

  Reasons reasons_;
  int width_, every_, looks_, block_;
  FirstLook first_look_;
  Grain grain_;
  float follows_;  // 0 for envelopes, whose "step" is their value
  const Trained* trained_;
  const float *gains_, *means_;
  Op* cleaner_;
  int groups_;
  Meter* meters_;
  Readings* readings_;
  Diagnosis* diagnoses_;
  BandVerdict band_;
  float* faulty_;  // 1 or 0 for each channel, and 0 before and after them
  float* row_;
  float* mask_;  // 1 to pass a channel, or else the value that replaces it
  Electrodes report_;
  float* result_;
  int position_ = 0, used_ = 0;
  Status verdict_ = Status::kOk;
  bool masks_ = false;
  bool all_well_ = true;  // in the last block, so that the mask and the report stand
};

}  // namespace

EMGP_OP(contact, Contact)

}  // namespace emgp::EMGP_ISA
