// How far each class has moved since training, learned from unlabelled holds.
#pragma once

#include "gestures.hpp"
#include "matmul.hpp"
#include "packed_rows.hpp"

namespace emgp::EMGP_ISA {

// The last few holds of each class are kept, and no label of theirs is final: after each new one a
// mixture is fitted to them all, starting from the classes' usual places. So a wrong guess is put
// right by later holds, and a habit fills only its own class's slots. The usual places follow those
// fits slowly, and leak back towards training's.
//
// Arguments: int kept (holds for each class; 0 learns nothing), float stiffness[classes][classes]
// (the inverse covariance of the classes' moves, in units of one hold's scatter; empty with 0).
class Drift {
 public:
  Drift(Builder& builder, const Gestures& gestures) noexcept
      : g_(gestures),
        kept_(builder.integer(0, 64)),
        slots_(g_.classes * kept_),
        values_(builder.product(g_.classes, g_.width)),
        stiffness_(builder.weights(kept_ ? g_.classes * g_.classes : 0)),
        moves_(builder.allocate<float>(values_)) {
    if (!learns()) return;
    usual_ = builder.learned(values_);
    holds_ = {builder.learned(int64_t{slots_} * PackedRows::size(g_.width)), g_.width};
    weights_ = builder.learned(slots_);
    work_ = builder.scratch<float>(values_);
    batch_ = builder.scratch<float>(most(kBatch * g_.width, g_.classes * g_.classes));
    products_ = builder.scratch<float>(kBatch * g_.classes);
    shares_ = builder.scratch<float>(kBatch * g_.classes);
    row_ = builder.scratch<float>(g_.width);
    norms_ = builder.scratch<float>(g_.classes);
    levels_ = builder.scratch<float>(g_.classes);
    efforts_ = builder.scratch<float>(g_.classes);
    counts_ = builder.scratch<float>(g_.classes);
    effort_sums_ = builder.scratch<float>(g_.classes);
    effort_squares_ = builder.scratch<float>(g_.classes);
    zeros_ = builder.allocate<float>(most(g_.classes, g_.width));
  }

  bool learns() const { return kept_ > 0; }

  // Each class's move (classes, width), as of the last fit().
  const float* moves() const { return moves_; }

  // Keeps a hold that looked like class k, in place of that class's oldest.
  void keep(const float* hold, float weight, int k) {
    float* weights = weights_ + k * kept_;
    const int last = kept_ - 1;
    holds_.advance(k * kept_, kept_);
    holds_.set(k * kept_ + last, hold);
    copy(weights + 1, last, weights);
    scale(weights_, kAgeing, slots_);
    weights[last] = weight;
    approach_fit(kCreep);
    scale(usual_, 1 - kLeak, values_);
  }

  // The band may have been put on anew: part of the last fit becomes usual, and its holds go.
  void start_wearing() {
    approach_fit(kCarried);
    fill(weights_, slots_, 0.0f);
  }

  // Takes back a share of all that was learned.
  void retreat() {
    scale(usual_, 1 - kRetreat, values_);
    scale(weights_, 1 - kRetreat, slots_);
  }

  // Expectation and maximisation. The result depends on the learned values alone.
  void fit() {
    if (!learns()) return;
    copy(usual_, values_, moves_);
    if (sum_of(weights_, slots_) == 0) return;
    for (int round = 0; round < kRounds; ++round) {
      place_classes();
      for (int slot = 0; slot < slots_;) slot = add_batch(slot);
      move_classes();
    }
  }

 private:
  static constexpr int kRounds = 4;
  static constexpr int kBatch = 12;  // holds that are unpacked at once
  static constexpr float kAgeing = 0.99f, kCreep = 0.004f, kLeak = 0.001f;  // for each new hold
  static constexpr float kCarried = 0.4f, kRetreat = 0.2f;
  static constexpr float kNearest = 0.1f;  // the least squared distance of a hold from a class
  static constexpr float kVaried = 0.3f;   // how fast trust falls as the effort varies
  // Rest is commoner than any gesture. At even odds, a faint gesture would take rest's livelier
  // holds, come closer to rest, and take more.
  static constexpr float kRestOdds = 4;
  static constexpr float kFarthest = 1e30f;

  void approach_fit(float share) {
    scale(usual_, 1 - share, values_);
    add_scaled(usual_, share, moves_, values_);
  }

  // Puts the places of the classes in the columns of `work_`, and clears the sums over the holds.
  // Those of the holds themselves are kept in `moves_`, until move_classes() solves for that again.
  void place_classes() {
    const int classes = g_.classes, width = g_.width;
    float *places = moves_, *columns = work_;
    add_scaled(places, 1, g_.centres, values_);
    for (int k = 0; k < classes; ++k) {
      const float* place = places + k * width;
      for (int i = 0; i < width; ++i) columns[i * classes + k] = place[i];
      norms_[k] = dot(place, place, width);
      levels_[k] = dot(place, g_.effort, width);
      counts_[k] = effort_sums_[k] = effort_squares_[k] = 0;
    }
    fill(moves_, values_, 0.0f);
  }

  // Adds the next holds from `slot` on to the sums, and returns the slot after them.
  int add_batch(int slot) {
    const int classes = g_.classes, width = g_.width;
    float weights[kBatch];
    int count = 0;
    for (; slot < slots_ && count < kBatch; ++slot) {
      if (weights_[slot] == 0) continue;
      holds_.get(slot, batch_ + count * width);
      weights[count++] = weights_[slot];
    }
    if (count == 0) return slot;
    Matmul{work_, zeros_, classes, width, width}(batch_, count, products_);
    for (int n = 0; n < count; ++n) {
      float* shares = products_ + n * classes;
      share_out(batch_ + n * width, weights[n], shares);
      for (int k = 0; k < classes; ++k) shares_[k * kBatch + n] = shares[k];
    }
    for (int k = 0; k < classes; ++k) {
      Matmul{batch_, moves_ + k * width, width, count, count}(shares_ + k * kBatch, 1, row_);
      copy(row_, width, moves_ + k * width);
    }
    return slot;
  }

  // A hold's weight goes to the classes as the inverse eighth power of its distance from them, each
  // at its best effort. Such heavy tails need no scale for the drift. The `shares` replace its
  // products with their places.
  void share_out(const float* hold, float weight, float* shares) {
    const int classes = g_.classes, held = (g_.phases - 1) * classes;
    float* efforts = efforts_;
    const float norm = dot(hold, hold, g_.width), level = dot(hold, g_.effort, g_.width);
    vec lowest = splat(kFarthest);
    for (int k = 0; k < classes; k += kLanes) {
      const vec along = level - load(levels_ + k), effort = g_.efforts(held + k, along);
      const vec apart = norm + load(norms_ + k) - 2 * load(shares + k);
      const vec distance = larger(vec{}, apart - effort * (2 * along - effort)) + kNearest;
      store(efforts + k, effort);
      store_first(shares + k, distance, classes - k);
      lowest = smaller(lowest, select(first_lanes(classes - k), distance, lowest));
    }
    const float nearest = fold(lowest, [](auto a, auto b) { return a < b ? a : b; });
    assign(shares, classes, [&](int k) EMGP_INLINE_LAMBDA {
      const vec ratio = nearest / load(shares + k), square = ratio * ratio;
      return square * square;
    });
    shares[g_.rest] *= kRestOdds;
    const float unit = weight / sum_of(shares, classes);
    for (int k = 0; k < classes; k += kLanes) {
      const vec share = load(shares + k) * unit, effort = load(efforts + k);
      store_first(shares + k, share, classes - k);
      store(counts_ + k, load(counts_ + k) + share);
      store(effort_sums_ + k, fma(share, effort, load(effort_sums_ + k)));
      store(effort_squares_ + k, fma(share * effort, effort, load(effort_squares_ + k)));
    }
  }

  // Effort also changes a gesture's pattern. Where it varies from hold to hold, their residuals
  // say less of drift, and would draw a class towards its neighbour at some other effort.
  float trust_in_gestures() const {
    float holds = 1, squares = 0;
    for (int k = 0; k < g_.classes; ++k) {
      if (k == g_.rest) continue;
      holds += counts_[k];
      squares += effort_squares_[k] - effort_sums_[k] * effort_sums_[k] / (counts_[k] + 1e-6f);
    }
    const float variance = squares / holds;
    return 1 / (1 + kVaried * variance * variance);
  }

  // Solves (stiffness + counts) recent = the sums of the holds' residuals from the usual places,
  // where a move is its usual part and its recent one.
  void move_classes() {
    const int classes = g_.classes, width = g_.width;
    float *residuals = work_, *system = batch_;
    copy(stiffness_, classes * classes, system);
    const float trust = trust_in_gestures();
    for (int k = 0; k < classes; ++k) {
      const float weight = k == g_.rest ? 1 : trust, count = counts_[k], effort = effort_sums_[k];
      const int row = k * width;
      assign(residuals + row, width, [&](int i) EMGP_INLINE_LAMBDA {
        const vec place = load(g_.centres + row + i) + load(usual_ + row + i);
        return weight *
               fma(load(g_.effort + i), -effort, fma(place, -count, load(moves_ + row + i)));
      });
      system[k * classes + k] += weight * count;
    }
    invert(system, classes);
    Matmul{residuals, zeros_, width, classes, classes}(system, classes, moves_);
    add_scaled(moves_, 1, usual_, values_);
  }

  // In place, by elimination. A positive matrix needs no pivoting.
  static void invert(float* system, int size) {
    for (int k = 0; k < size; ++k) {
      float* pivot = system + k * size;
      const float unit = 1 / pivot[k];
      pivot[k] = 1;
      scale(pivot, unit, size);
      for (float* row = system; row < system + size * size; row += size) {
        if (row == pivot) continue;
        const float factor = -row[k];
        add_scaled(row, factor, pivot, size);
        row[k] = factor * unit;
      }
    }
  }

  const Gestures& g_;
  int kept_, slots_, values_;
  const float* stiffness_;
  float* moves_;
  float *usual_, *weights_;             // learned: (classes, width) and (slots)
  PackedRows holds_;                    // learned too
  float *work_, *row_;                  // room for as many values as `moves_`, and as a hold
  float *batch_, *products_, *shares_;  // (kBatch, width), (kBatch, classes) and transposed
  // For each class: of its place, of one hold, and sums over the holds by their shares.
  float *norms_, *levels_, *efforts_, *counts_, *effort_sums_, *effort_squares_;
  float* zeros_;
};

}  // namespace emgp::EMGP_ISA
