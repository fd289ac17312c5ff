#include "fft.hpp"
#include "gather.hpp"
#include "patch_log.hpp"

namespace emgp::EMGP_ISA {
namespace {

// SPAR features: for each channel and band, entries of the logarithm of the cross-spectral matrix
// of four neighbouring electrodes (docs/tokens.md).
//
// A lane is one site. Sites are numbered row by row, so most pairs of neighbours lie in long runs
// at a fixed distance. Each cross-spectrum is summed once, into a slot, for every patch that has
// it. The first two segments of a window were the last two of the window four updates before, so
// their spectra are kept and only five are transformed.
//
// Arguments: int khz (1 or 2), int lean (0 or 1), float decay, int couplings (0 or 1), int sites,
// int channel_at[sites] (or -1), int slots, int count,
// int runs[count][4] (two sites and a slot and a length), int patches[10][width] (slots),
// float signs[8][width].
class Spar final : public Op {
 public:
  Spar(Builder& builder, Shape in) noexcept
      : channels_(in.width),
        khz_(builder.integer(1, 2)),
        segments_(builder.integer(0, 1) ? 1 : kMostSegments),
        decay_(builder.number()),
        entries_(builder.integer(0, 1) ? 3 : 1),
        sites_(builder.integer(1, 1 << 16)),
        channel_at_(builder.integers(sites_, -1, channels_ - 1)),
        slots_(builder.integer(sites_, 1 << 22)),
        run_count_(builder.integer(1, 1 << 20)),
        runs_(reinterpret_cast<const Run*>(builder.integers(4 * run_count_, 0, slots_))),
        patches_(builder.integers(int64_t{kEntries} * channels_, 0, slots_ - 1)),
        signs_(builder.weights(int64_t{kPairs + 2} * channels_)),
        window_((kSegmentMs + (segments_ - reused() - 1) * kSpacingMs) * khz_),
        samples_(builder.allocate<float>(vectors_for(sites_) * kLanes * window_)),
        earlier_(builder.allocate<vec>(int64_t{vectors_for(sites_)} * kAge * kBins * reused() * 2)),
        spectra_(builder.scratch<float>(((sites_ - 1) / kBlock + 1) * rows() * kRow)),
        powers_(builder.scratch<float>(vectors_for(sites_) * kLanes * kBins * (segments_ > 1))),
        validity_(builder.scratch<float>(sites_)),
        sums_(builder.allocate<float>(builder.product(2 * kBands, slots_ + kLanes))) {
    for (int r = 0; r < run_count_ && builder.ok(); ++r) {
      const auto [first, second, slot, length] = runs_[r];
      builder.require(most(first, second) + length <= sites_ && slot + length <= slots_,
                      "a run is too long");
    }
    out = {builder.product(channels_, kBands * entries_), (in.frames - 1) / hop() + 1};
    features_ = builder.result(out);
  }

  void reset() noexcept override {
    fill(sums_, 2 * kBands * (slots_ + kLanes), 0.f);
    fill(power_, kBins, 0.f);
    // The first updates only prepare. With seven segments, the last two start with the stream.
    filled_ = reused() ? (segments_ - 2 * kReused) * kSpacingMs * khz_ : 0;
    warming_ = (kWindowMs * khz_ + filled_ - window_ + hop() - 1) / hop();
  }

  Frames step(Frames in) noexcept override {
    int count = 0;
    for (int t = 0; t < in.count;) {
      const int taken = least(in.count - t, window_ - filled_);
      append(in.data + t * channels_, taken);
      t += taken;
      if (filled_ < window_) break;
      segments_ == 1 ? update<1>() : update<kMostSegments>();
      if (warming_ > 0) {
        --warming_;
      } else {
        write_features(features_ + count++ * out.width);
      }
    }
    return {features_, count};
  }

 private:
  static constexpr int kWindowMs = 160, kHopMs = 20, kSegmentMs = 64, kSpacingMs = 16;
  static constexpr int kMostSegments = 7;
  static constexpr int kReused = 2, kAge = 4;  // segments, and the updates since they were new
  static_assert(kAge * kHopMs == (kMostSegments - kReused) * kSpacingMs, "");
  static constexpr int kFirstBin = 2, kBins = 30, kBands = 6;  // bins are 15.625 Hz apart
  static constexpr int kBandStart[kBands + 1] = {0, 1, 2, 5, 9, 14, kBins};
  static constexpr int kPairs = 6, kEntries = patch::kPlaces + kPairs;
  static constexpr int kWidest = 16;        // vector, in lanes
  static constexpr float kLoudest = 1e30f;  // power of a valid channel, so that no sum overflows

  // Spectra are kept in blocks of sites, each row followed by the start of the next block's. A
  // vector may then start at any site, and rows are a constant apart.
  static constexpr unsigned kBlock = 4 * kLanes, kRow = kBlock + kLanes;

  // The pairs of sites (first + i, second + i), summed into slot + i. A site's own slot is its
  // number.
  struct Run {
    int32_t first, second, slot, length;
  };

  int hop() const { return kHopMs * khz_; }
  int reused() const { return segments_ > 1 ? kReused : 0; }
  int rows() const { return kBins * segments_ * 2; }
  template <int Segments>
  static unsigned offset(unsigned site) {
    return site / kBlock * kBins * Segments * 2 * kRow + site % kBlock;
  }
  vec* powers_at(int site) const { return reinterpret_cast<vec*>(powers_ + site * kBins); }
  float* sums(int band, int part) const { return sums_ + (2 * band + part) * (slots_ + kLanes); }

  void append(const float* x, int count) {
    const int width = channels_;
    for (int group = 0; group < sites_; group += kLanes) {
      float* to = samples_ + group * window_ + filled_ * kLanes;
      const int32_t* channels = channel_at_ + group;
      const int lanes = least(kLanes, sites_ - group);
      bool in_a_row = lanes == kLanes && channels[0] >= 0;
      for (int i = 1; i < lanes; ++i) in_a_row &= channels[i] == channels[0] + i;
      for (int t = 0; in_a_row && t < count; ++t) {
        store(to + t * kLanes, load(x + t * width + channels[0]));
      }
      for (int i = 0; !in_a_row && i < lanes; ++i) {
        if (channels[i] < 0) continue;
        const float* from = x + channels[i];
        _Pragma("GCC unroll 4") for (int t = 0; t < count; ++t) to[t * kLanes + i] =
            from[t * width];
      }
    }
    filled_ += count;
  }

  template <int Size, int Segments>
  [[gnu::noinline]] static void transform(const float* segment, float* spectrum) {
    fft::for_each_bin<Size>(segment, [=](int k, fft::Complex bin) {
      if (k < kFirstBin || k >= kFirstBin + kBins) return;
      float* to = opaque(spectrum + (k - kFirstBin) * Segments * 2 * kRow);
      store(to, bin.re);
      store(to + kRow, bin.im);
    });
  }

  // Fills in the first segments of a vector of sites from earlier_, and leaves the last ones there.
  void exchange(float* values, int site) const {
    vec* kept = earlier_ + (site / kLanes * kAge + turn_) * kBins * kReused * 2;
    for (int bin = 0; bin < kBins; ++bin, values += kMostSegments * 2 * kRow) {
      const float* last = opaque(values + (kMostSegments - kReused) * 2 * kRow);
      EMGP_UNROLL for (int r = 0; r < kReused * 2; ++r, ++kept) {
        store(values + r * kRow, *kept);
        *kept = load(last + r * kRow);
      }
    }
  }

  template <int Segments>
  void update() {
    measure_spectra<Segments>();
    for (int band = 0; band < kBands; ++band) sum_band<Segments>(band);
  }

  // Fills spectra_, validity_ and power_, and drops a hop of samples.
  template <int Segments>
  [[gnu::noinline]] void measure_spectra() {
    float total[kBins][kWidest] = {};
    for (int site = 0; site < sites_; site += kLanes) {
      float *samples = samples_ + site * window_, *values = spectra_ + offset<Segments>(site);
      constexpr int kFirstNew = Segments > 1 ? kReused : 0;
      for (int s = kFirstNew; s < Segments; ++s) {
        const float* segment = samples + (s - kFirstNew) * kSpacingMs * khz_ * kLanes;
        const auto sized =
            khz_ == 1 ? transform<kSegmentMs, Segments> : transform<2 * kSegmentMs, Segments>;
        sized(segment, values + 2 * s * kRow);
      }
      if (Segments > 1) exchange(values, site);
      vec* kept = reinterpret_cast<vec*>(samples);
      const vec* later = kept + hop();
      _Pragma("GCC unroll 4") for (int t = 0, end = window_ - hop(); t < end; ++t) {
        kept[t] = later[t];
      }

      vec own_power[kBins], all{};
      vec* const power = Segments > 1 ? powers_at(site) : own_power;
      for (int bin = 0; bin < kBins; ++bin) {
        const float* rows = centred(values + bin * 2 * Segments * kRow, 2 * (Segments - 1) * kRow);
        vec squares[2] = {};
        EMGP_UNROLL for (int r = 0; r < 2 * Segments; ++r) {
          const vec value = load(rows + r * kRow);
          squares[r % 2] = r < 2 ? value * value : fma(value, value, squares[r % 2]);
        }
        all += power[bin] = squares[0] + squares[1];
      }
      const ivec valid = is_finite(all) & ~(all > kLoudest);
      store(validity_ + site, select(valid, vec{}, splat(kInvalid)));
      if (any(~valid)) {
        for (int bin = 0; bin < kBins; ++bin) power[bin] = select(valid, power[bin], vec{});
        for (int r = 0; r < rows(); ++r) {
          store(values + r * kRow, select(valid, load(values + r * kRow), vec{}));
        }
      }
      if (site > 0 && site % kBlock == 0) {
        float* after_previous = spectra_ + offset<Segments>(site - kBlock) + kBlock;
        _Pragma("GCC unroll 4") for (int r = 0; r < kBins * Segments * 2; ++r) {
          store(after_previous + r * kRow, load(values + r * kRow));
        }
      }
      for (int bin = 0; bin < kBins; ++bin) {
        float* part = total[bin] + site % kWidest;
        store(part, load(part) + power[bin]);
      }
    }
    filled_ -= hop();
    turn_ = (turn_ + 1) % kAge;
    for (int bin = 0; bin < kBins; ++bin) {
      const float now = sum(kWidest, [&](int i) { return load(total[bin] + i); });
      power_[bin] = decay_ * power_[bin] + fresh_share() * now;
    }
  }

  // The weight of each new segment in a mean.
  float fresh_share() const { return (1 - decay_) / float(segments_); }

  template <int Segments>
  [[gnu::noinline]] void sum_band(int band) {
    const int first = kBandStart[band], bins = kBandStart[band + 1] - first;
    float total = 0, weights[kBins];
    for (int bin = 0; bin < bins; ++bin) total += power_[first + bin];
    total = total < patch::kFloor ? patch::kFloor : total;
    for (int bin = 0; bin < bins; ++bin) weights[bin] = power_[first + bin] / total * fresh_share();

    // A few bins at a time, so that neighbouring runs find them in a host's first cache.
    const int at_once = kLanes == 4 || Segments == 1 || bins <= 5 ? kBins : 4;
    for (int bin = 0; bin < bins; bin += at_once) {
      sum_bins<Segments>(first + bin, least(at_once, bins - bin), weights + bin, bin ? 1 : decay_,
                         sums(band, 0), sums(band, 1));
    }
  }

  template <int Segments>
  void sum_bins(int first_bin, int bins, const float* weights, float kept, float* sums_re,
                float* sums_im) const {
    const float* from = spectra_ + first_bin * Segments * 2 * kRow;
    for (const Run *run = runs_, *end = run + run_count_; run < end; ++run) {
      const auto [first, second, slot, length] = *run;
      for (int i = 0; i < length; i += kLanes) {
        const float *a = from + offset<Segments>(first + i),
                    *b = from + offset<Segments>(second + i);
        float *re = sums_re + slot + i, *im = sums_im + slot + i;
        fft::Complex total{};
        if (kept != 0) total = {load(re) * kept, load(im) * kept};
        if (Segments > 1 && first == second && first % kLanes == 0) {
          const vec* power = powers_at(first + i) + first_bin;
          for (int bin = 0; bin < bins; ++bin) total.re = fma(power[bin], weights[bin], total.re);
        } else {
          add_bins<Segments>(a, b, weights, bins, total);
        }
        store_first(re, total.re, length - i);
        store_first(im, total.im, length - i);
      }
    }
  }

  template <int Segments>
  static EMGP_INLINE void add_bins(const float* a, const float* b, const float* weights, int bins,
                                   fft::Complex& total) {
    do {
      vec re_re, im_re, im_im, re_im;  // four short chains of additions, which can overlap
      EMGP_UNROLL for (int s = 0; s < Segments; ++s) {
        const auto add = [s](vec& sum, vec x, vec y) { sum = s ? fma(x, y, sum) : x * y; };
        const vec b_re = load_once(b), a_re = load_once(a);
        add(re_re, a_re, b_re);
        const vec a_im = load_once(a + kRow);
        add(im_re, a_im, b_re);
        const vec b_im = load_once(b + kRow);
        add(im_im, a_im, b_im);
        add(re_im, a_re, b_im);
        a = opaque(a + 2 * kRow), b = opaque(b + 2 * kRow);
      }
      total.re = fma(re_re + im_im, *weights, total.re);
      total.im = fma(im_re - re_im, *weights, total.im);
      ++weights;
    } while (--bins);
  }

  // Channels are the lanes here. A patch lists the slots of its lower triangle, row by row.
  [[gnu::noinline]] void write_features(float* frame) const {
    using namespace patch;
    const ptrdiff_t part_step = slots_ + kLanes;
    for (int first = 0; first < channels_; first += kLanes) {
      const int lanes = least(kLanes, channels_ - first);
      Matrix matrices[kBands];
      vec validity[kPlaces];
      EMGP_UNROLL for (int i = 0, entry = 0; i < kPlaces; ++i) {
        EMGP_UNROLL for (int j = 0; j <= i; ++j, ++entry) {
          const ivec slots = load_indices(patches_ + entry * channels_ + first, lanes);
          const vec sign = i == j ? vec{} : load(signs_ + (entry - i) * channels_ + first);
          vec re[kBands], im[kBands];
          gather_rows(sums_, 2 * part_step, slots, re);
          if (i != j) gather_rows(sums_ + part_step, 2 * part_step, slots, im);
          EMGP_UNROLL for (int band = 0; band < kBands; ++band) {
            matrices[band][i][j].re = re[band];
            if (i != j) matrices[band][i][j].im = im[band] * sign;
          }
          if (i == j) validity[i] = gather(validity_, slots & (slots < sites_));
        }
      }
      const auto coupling = [&](vec value, int row, Place to) {
        const ivec exists = load(signs_ + row * channels_ + first) != 0;
        return select(exists, value + validity[to], vec{}) + validity[kCentre];
      };
      float features[kBands][3][kLanes];
      for (int band = 0; band < kBands; ++band) {
        Column column;
        log_column(matrices[band], column);
        store(features[band][0], column.centre + validity[kCentre]);
        store(features[band][1], coupling(column.horizontal, kPairs, kHorizontal));
        store(features[band][2], coupling(column.vertical, kPairs + 1, kVertical));
      }
      for (int lane = 0; lane < lanes; ++lane, frame += kBands * entries_) {
        if (entries_ == 1) {
          EMGP_UNROLL for (int band = 0; band < kBands; ++band) frame[band] =
              features[band][0][lane];
        } else {
          EMGP_UNROLL for (int band = 0; band < kBands; ++band) {
            EMGP_UNROLL for (int i = 0; i < 3; ++i) frame[3 * band + i] = features[band][i][lane];
          }
        }
      }
    }
  }

  int channels_, khz_, segments_;
  float decay_;  // of the sums from one update to the next
  int entries_;  // per band: the diagonal entry alone, or with the two couplings
  int sites_;
  const int32_t* channel_at_;  // -1 for a silent site
  int slots_, run_count_;
  const Run* runs_;
  const int32_t* patches_;  // (kEntries, channels)
  const float* signs_;      // (8, channels): of each imaginary part; then whether a coupling exists
  int window_;
  float* samples_;   // (vectors of sites, window, lanes)
  vec* earlier_;     // (vectors of sites, kAge, bins, kReused, real or imaginary)
  float* spectra_;   // (blocks of sites, bins, segments, real or imaginary, kRow)
  float* powers_;    // (vectors of sites, bins, lanes), if there are several segments to add up
  float* validity_;  // of each site: zero or NaN
  float* sums_;      // (bands, real or imaginary, slots and a spare vector)
  float* features_;
  float power_[kBins];
  int filled_ = 0, warming_ = 0;
  int turn_ = 0;  // of earlier_
};

}  // namespace

EMGP_OP(spar, Spar)

}  // namespace emgp::EMGP_ISA
