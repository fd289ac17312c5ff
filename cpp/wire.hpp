// What the two ends of a token link share. docs/wire-format.md is the specification.
//
// Between operations a message is one frame: its length, then one byte in each value.
#pragma once

#include "op.hpp"

namespace emgp::EMGP_ISA::wire {

constexpr uint32_t kMagic = 0x454d4754;  // "EMGT"
constexpr int kVersion = 1;
constexpr int kSetupBytes = 36, kHeaderBytes = 6, kChecksumBytes = 4;
constexpr int kSequenceBits = 30, kLinkBits = 16;
constexpr int kLongestCode = 24, kMostNeighbours = 255;
constexpr int kNone = -1;  // in place of a token

// CRC-32 as in zlib, continuing from `crc`. It takes 8 or 4 `Bits` at a time: half as many take
// twice as long, and save nearly 1 KiB of flash.
template <int Bits = 8>
uint32_t checksum(uint32_t crc, const uint8_t* bytes, int count) {
  static constexpr struct Table {
    uint32_t entry[1 << Bits];
    constexpr Table() : entry{} {
      for (uint32_t index = 0; index < 1 << Bits; ++index) {
        uint32_t value = index;
        for (int bit = 0; bit < Bits; ++bit) value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
        entry[index] = value;
      }
    }
  } kTable;
  crc = ~crc;
  for (int i = 0; i < count; ++i) {
    crc ^= bytes[i];
    for (int bit = 0; bit < 8; bit += Bits) crc = crc >> Bits ^ kTable.entry[crc % (1 << Bits)];
  }
  return ~crc;
}

// Fields of up to 32 bits, most significant bit first.
class Writer {
 public:
  explicit Writer(uint8_t* bytes) : bytes_(bytes) {}

  void put(uint32_t value, int bits) {
    pending_ = pending_ << bits | value;
    for (held_ += bits; held_ >= 8;) bytes_[length_++] = uint8_t(pending_ >> (held_ -= 8));
  }

  // Pads to a whole byte, then appends and returns the checksum.
  uint32_t seal(uint32_t seed) {
    put(0, -held_ & 7);
    const uint32_t crc = checksum(seed, bytes_, length_);
    put(crc, 32);
    return crc;
  }

  int length() const { return length_; }

 private:
  uint8_t* bytes_;
  uint64_t pending_ = 0;
  int held_ = 0, length_ = 0;
};

// Reads zeros past the end.
class Reader {
 public:
  Reader(const uint8_t* bytes, int length) : bytes_(bytes), length_(length) {}

  uint32_t get(int bits) {
    for (; held_ < bits; held_ += 8, ++next_) {
      pending_ = pending_ << 8 | (next_ < length_ ? bytes_[next_] : 0);
    }
    return uint32_t(pending_ >> (held_ -= bits) & ((uint64_t{1} << bits) - 1));
  }

  bool ends_here() const { return next_ == length_; }

 private:
  const uint8_t* bytes_;
  uint64_t pending_ = 0;
  int length_, held_ = 0, next_ = 0;
};

// The arguments of `pack` and `unpack`, and the set-up message that they stand for.
//
// A symbol is a token's place in the previous token's list of neighbours, or `neighbours` to say
// that the token follows in full. Symbols have a canonical prefix code.
//
// Arguments: int channels, int codes, int key_interval, int neighbours,
// int table[codes][words] (each token's neighbours packed into words), int lengths[neighbours+1],
// int identity[5] (the rate as a fraction and the digest).
struct Format {
  explicit Format(Builder& builder) noexcept
      : channels(builder.integer(1, 4096)),
        codes(builder.integer(2, 1 << 15)),
        key_interval(builder.integer(1, 0xffff)),
        bits(32 - __builtin_clz(unsigned(codes - 1))),
        per_word(32 / bits),
        neighbours(builder.integer(1, kMostNeighbours)),
        row_words((neighbours + per_word - 1) / per_word),
        table(builder.integers(codes * row_words, INT32_MIN, INT32_MAX)),
        lengths(builder.integers(neighbours + 1, 1, kLongestCode)) {
    const int32_t* identity = builder.integers(5, INT32_MIN, INT32_MAX);  // rate and digest
    if (!builder.ok()) return;
    for (int i = 0; i < per_word; ++i) ones |= 1u << i * bits;
    Writer writer(setup);
    writer.put(kMagic, 32);
    const int fields[] = {kVersion, channels, codes, key_interval};
    for (const int field : fields) writer.put(field, 16);
    for (int i = 0; i < 5; ++i) writer.put(identity[i], 32);
    seed = writer.seal(0);

    uint32_t word = 0;
    for (int length = 1, rank = 0; length <= kLongestCode; ++length, word <<= 1) {
      for (int symbol = 0; symbol <= neighbours; ++symbol) {
        if (lengths[symbol] != length) continue;
        words[symbol] = word++;
        by_word[rank++] = uint8_t(symbol);
        ++of_length[length];
      }
      builder.require(word <= 1u << length, "the code lengths are not those of a prefix code");
      if (!builder.ok()) return;
    }
  }

  int longest_message() const {
    int longest = 0;
    for (int length = 1; length <= kLongestCode; ++length)
      longest = of_length[length] ? length : longest;
    const int payload = (channels * (1 + longest + bits) + 7) / 8;
    return most(kSetupBytes, kHeaderBytes + payload + kChecksumBytes);
  }

  // It compares all the tokens of a word at once: taking 1 from each field of their difference
  // first sets a clear top bit in the field that is zero.
  int symbol_of(int previous, int token) const {
    const int32_t* row = table + previous * row_words;
    const uint32_t tokens = ones * uint32_t(token), tops = ones << (bits - 1);
    for (int word = 0; word < row_words; ++word) {
      const uint32_t apart = uint32_t(row[word]) ^ tokens, found = (apart - ones) & ~apart & tops;
      if (found) return least(word * per_word + __builtin_ctz(found) / bits, neighbours);
    }
    return neighbours;
  }

  int neighbour(int previous, int symbol) const {
    const uint32_t word = table[previous * row_words + symbol / per_word];
    return int(word >> symbol % per_word * bits & ((1u << bits) - 1));
  }

  int channels, codes, key_interval, bits, per_word, neighbours, row_words;
  const int32_t* table;    // (codes, row_words): the neighbours, first in the lowest bits
  const int32_t* lengths;  // of each symbol's code word
  uint8_t setup[kSetupBytes] = {};
  uint32_t ones = 0;  // a word of the table with 1 in each field
  uint32_t seed = 0;  // of every packet's checksum
  uint32_t words[kMostNeighbours + 1] = {};
  uint8_t by_word[kMostNeighbours + 1] = {};
  uint16_t of_length[kLongestCode + 1] = {};
};

}  // namespace emgp::EMGP_ISA::wire
