"""A decoder of undamaged packets, from docs/wire-format.md alone."""

import zlib

import numpy as np


def decode(setup, packets, neighbours, lengths):
    channels, codes = int.from_bytes(setup[6:8]), int.from_bytes(setup[8:10])
    symbols, word, last = {}, 0, 0
    for length, symbol in sorted((int(n), symbol) for symbol, n in enumerate(lengths)):
        word <<= length - last
        symbols[f"{word:0{length}b}"], word, last = symbol, word + 1, length

    rows, checksum = [], 0
    for sequence, packet in enumerate(packets):
        bits = (bit for byte in packet[:-4] for bit in f"{byte:08b}")

        def take(count, bits=bits):
            return int("".join(next(bits) for _ in range(count)), 2)

        key, masked = take(1), take(1)
        assert (take(30), take(16)) == (sequence, checksum % 2**16)
        checksum = zlib.crc32(packet[:-4], zlib.crc32(setup[:-4]))
        assert checksum == int.from_bytes(packet[-4:])
        previous = [-1] * channels if key else rows[-1]
        valid = [take(1) if masked else key or token >= 0 for token in previous]
        rows.append([-1] * channels)
        for channel in np.flatnonzero(valid):
            symbol = len(lengths) - 1
            if previous[channel] >= 0:
                prefix = ""
                while (symbol := symbols.get(prefix)) is None:
                    prefix += next(bits)
            if symbol == len(lengths) - 1:
                rows[-1][channel] = take((codes - 1).bit_length())
            else:
                rows[-1][channel] = neighbours[previous[channel], symbol]
        assert "".join(bits) in ["0" * padding for padding in range(8)]
    return np.array(rows)
