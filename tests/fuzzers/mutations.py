"""Changes that keep the shape of a text, and so get past the first checks of a reader."""

import random
import re
from collections.abc import Callable, Sequence

ByteMutator = Callable[[bytes], bytes]  # the fuzzer's own, which knows nothing of the format


def mutate_text(
    data: bytes,
    seed: int,
    mutate_bytes: ByteMutator,
    sorts: Sequence[Sequence[bytes]],  # of words; a word mostly gives way to one of its sort
) -> bytes:
    """Replace some words, drop, move or repeat a line, or leave it to the fuzzer."""
    rng = random.Random(seed)
    choice = rng.random()
    if choice < 0.4:
        return mutate_bytes(data)
    if choice < 0.8:
        parts = re.split(rb"([,;|\t\n]|(?<=\.[iop]) )", data)
        for _ in range(rng.choice([1, 1, 2, 3])):
            place = rng.randrange(0, len(parts), 2)
            alike = [words for words in sorts if parts[place] in words]
            parts[place] = rng.choice(rng.choice([*alike * 3, rng.choice(sorts), parts[::2]]))
        return b"".join(parts)
    lines = data.split(b"\n")
    line, place = lines.pop(rng.randrange(len(lines))), rng.randint(0, len(lines))
    lines[place:place] = [line] * rng.choice([0, 0, 1, 2, 3])
    return b"\n".join(lines)
