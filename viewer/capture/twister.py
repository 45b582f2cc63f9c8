"""The two C++ Mersenne Twister seedings that no Python library offers."""

from collections.abc import Iterator

_MASK32, _MASK64 = 2**32 - 1, 2**64 - 1


def seed_seq_state(seed: int) -> list[int]:
    """The 624 words that `std::seed_seq{seed}` gives `std::mt19937` ([rand.util.seedseq])."""
    size, lag = 624, 11
    near = (size - lag) // 2
    far = near + lag
    words = [0x8B8B8B8B] * size
    for k in range(size):
        mixed = words[k] ^ words[(k + near) % size] ^ words[k - 1]
        first = 1664525 * (mixed ^ mixed >> 27) & _MASK32
        second = first + (1 if k == 0 else k + (seed & _MASK32) if k == 1 else k) & _MASK32
        words[(k + near) % size] = words[(k + near) % size] + first & _MASK32
        words[(k + far) % size] = words[(k + far) % size] + second & _MASK32
        words[k] = second
    for k in range(size):
        mixed = words[k] + words[(k + near) % size] + words[k - 1] & _MASK32
        first = 1566083941 * (mixed ^ mixed >> 27) & _MASK32
        second = first - k & _MASK32
        words[(k + near) % size] ^= first
        words[(k + far) % size] ^= second
        words[k] = second
    return words


def mt19937_64(seed: int) -> Iterator[int]:
    size, middle = 312, 156
    state = [seed & _MASK64]
    for k in range(1, size):
        state.append(6364136223846793005 * (state[-1] ^ state[-1] >> 62) + k & _MASK64)
    while True:
        for k in range(size):
            joined = state[k] & ~0x7FFFFFFF | state[(k + 1) % size] & 0x7FFFFFFF
            word = state[k] = state[(k + middle) % size] ^ joined >> 1 ^ (0xB5026F5AA96619E9 if joined & 1 else 0)
            word ^= word >> 29 & 0x5555555555555555
            word ^= word << 17 & 0x71D67FFFEDA60000
            word ^= word << 37 & 0xFFF7EEE000000000
            yield word ^ word >> 43
