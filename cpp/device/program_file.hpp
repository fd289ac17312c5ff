// A program.bin, as emgp/export/program_file.py writes it and docs/formats.md describes it.
#pragma once

#include "runtime/wire.hpp"

namespace emgp::EMGP_ISA {

// The head of the file. The program follows, then any set-up message, and last a CRC-32 of it all.
struct ProgramFile {
  static constexpr uint32_t kMagic = 0x50474d45;  // "EMGP"

  uint32_t magic, bytes;
  uint32_t runtime, signal, outputs;  // digests of the C++, of what it takes and of what it gives
  uint32_t step, columns, memory, learned_bytes;
  uint32_t program_words, setup_bytes;
  uint32_t operations[5];  // a bit for each of the runtime's that a firmware must have

  const uint32_t* program() const { return reinterpret_cast<const uint32_t*>(this + 1); }
  const uint8_t* setup() const {
    return reinterpret_cast<const uint8_t*>(program() + program_words);
  }

  // Null, or why the `size` bytes that start here hold no whole file.
  const char* damage(size_t size) const {
    if (size < sizeof *this + 4 || magic != kMagic) return "it is not a program.bin";
    if (bytes > size) return "the file is cut short";
    const uint64_t body = sizeof *this + uint64_t{4} * program_words + setup_bytes;
    if (body + 4 != bytes) return "the file is damaged";
    const auto* start = reinterpret_cast<const uint8_t*>(this);
    uint32_t stated;
    __builtin_memcpy(&stated, start + body, 4);
    return stated == wire::checksum<4>(0, start, int(body)) ? nullptr : "the file is damaged";
  }

  // Null, or why it cannot take the place of `own`, for which a firmware has `room` bytes of state.
  const char* misfit(const ProgramFile& own, uint32_t room) const {
    if (runtime != own.runtime) return "another version of emgp exported it";
    if (signal != own.signal) return "it takes other channels, or another order, rate or unit";
    if (outputs != own.outputs || columns > own.columns) {
      return "it gives other outputs, or gives them at other times";
    }
    if (step != own.step) return "it was exported with another step";
    for (size_t i = 0; i < sizeof operations / 4; ++i) {
      if (operations[i] & ~own.operations[i]) return "it has an operation that this firmware lacks";
    }
    if (memory > room) return "it needs more memory than this firmware has";
    if (learned_bytes != own.learned_bytes) {
      return "what it saves of its wearer has another size than this firmware expects";
    }
    return nullptr;
  }
};

}  // namespace emgp::EMGP_ISA
