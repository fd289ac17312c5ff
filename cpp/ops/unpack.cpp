#include "wire.hpp"

namespace emgp::EMGP_ISA {
namespace {

using namespace wire;

// Messages to tokens. A frame of the result starts with the number of updates that its packet
// moves the stream on: 1, more after a loss, and 0 for one that is damaged, late or repeated. The
// tokens follow, and are invalid from a loss until the next key packet. A wearable that starts
// again says so with its set-up message, and that break counts as one lost update.
//
// Arguments: Format format (see wire.hpp).
class Unpack final : public Op {
 public:
  Unpack(Builder& builder, Shape in) noexcept
      : format_(builder),
        width_(in.width),
        previous_(builder.allocate<int16_t>(format_.channels)),
        present_(builder.allocate<bool>(format_.channels)),
        bytes_(builder.allocate<uint8_t>(in.width)) {
    out = {1 + format_.channels, in.frames};
    frames_ = builder.buffer(out);
  }

  void reset() noexcept override {
    following_ = announced_ = false;
    expected_ = last_checksum_ = 0;
  }

  Frames step(Frames in) noexcept override {
    for (int t = 0; t < in.count; ++t) {
      float* frame = frames_ + t * out.width;
      frame[0] = float(receive(in.data + t * width_));
      for (int c = 0; c < format_.channels; ++c) {
        const bool known = frame[0] > 0 && following_ && previous_[c] != kNone;
        frame[1 + c] = known ? float(previous_[c]) : kInvalid;
      }
    }
    return {frames_, in.count};
  }

 private:
  uint32_t receive(const float* message) {
    if (!(message[0] >= kHeaderBytes + kChecksumBytes && message[0] < float(width_))) return 0;
    const int body = int(*message++) - kChecksumBytes;
    for (int i = 0; i < body + kChecksumBytes; ++i) {
      bytes_[i] = message[i] >= 0 && message[i] < 256 ? uint8_t(message[i]) : 0;
    }
    const uint32_t crc = checksum(format_.seed, bytes_, body);
    if (crc != Reader(bytes_ + body, kChecksumBytes).get(32)) {
      announced_ |= checksum(0, bytes_, body) == format_.seed;
      return 0;
    }

    Reader reader(bytes_, body);
    const bool key = reader.get(1), masked = reader.get(1);
    const uint32_t sequence = reader.get(kSequenceBits), link = reader.get(kLinkBits);
    uint32_t lost = (sequence - expected_) % (1 << kSequenceBits);
    const bool late = lost >= 1 << (kSequenceBits - 1);
    if (late && !(announced_ && key)) return 0;
    if (late) lost = sequence + 1;
    announced_ = false;
    const bool continues = following_ && lost == 0 && link == last_checksum_ % (1 << kLinkBits);
    following_ = (key || continues) && decode(reader, key, masked);
    expected_ = sequence + 1;
    last_checksum_ = crc;
    return lost + 1;
  }

  bool decode(Reader& reader, bool key, bool masked) {
    const Format& f = format_;
    for (int c = 0; c < f.channels; ++c) {
      present_[c] = masked ? reader.get(1) : key || previous_[c] != kNone;
    }
    for (int c = 0; c < f.channels; ++c) {
      int token = kNone;
      if (present_[c]) {
        const int symbol = key || previous_[c] == kNone ? f.neighbours : read_symbol(reader);
        if (symbol < 0) return false;
        token = symbol < f.neighbours ? f.neighbour(previous_[c], symbol) : int(reader.get(f.bits));
        if (token >= f.codes) return false;
      }
      previous_[c] = int16_t(token);
    }
    return reader.ends_here();
  }

  int read_symbol(Reader& reader) const {
    for (int length = 1, beyond = 0, rank = 0; length <= kLongestCode; ++length) {
      beyond = 2 * beyond + int(reader.get(1));  // the first word of this length
      if (beyond < format_.of_length[length]) return format_.by_word[rank + beyond];
      beyond -= format_.of_length[length];
      rank += format_.of_length[length];
    }
    return -1;
  }

  Format format_;
  int width_;
  int16_t* previous_;
  bool* present_;
  uint8_t* bytes_;
  float* frames_;
  bool following_ = false;  // whether previous_ holds the tokens of the last update
  bool announced_ = false;  // whether the set-up message has come since the last packet
  uint32_t expected_ = 0, last_checksum_ = 0;
};

}  // namespace

EMGP_OP(unpack, Unpack)

}  // namespace emgp::EMGP_ISA
