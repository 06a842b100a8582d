"""`fuzz.py COUNT FILE...`: mutate navmeshes, and query those that the reader accepts.

Set NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR, so that any index out of range raises.
"""

import sys
from pathlib import Path

import numpy as np

from vlnce_lgk.navmesh.format import decode
from vlnce_lgk.navmesh.mesh import NavMesh

WORDS = [np.int32(n).tobytes() for n in (0, 1, -1, 6, 255, 2**15, 2**31 - 1, -(2**31))] + [
    np.float32(x).tobytes() for x in (np.nan, np.inf, 1e-40, 3.0, -9e4, 1e38)
]


def mutate(original, rng):
    data = bytearray(original)
    for _ in range(rng.choice([1, 1, 2, 5, 20])):
        at, source = rng.integers([min(220, len(data)) if rng.random() < 0.15 else len(data), len(data)])
        kind = rng.random()
        if kind < 0.35:
            data[at] ^= 1 << rng.integers(8)
        elif kind < 0.55:
            data[at] = rng.integers(256)
        elif kind < 0.75:
            data[at & ~3 : (at & ~3) + 4] = WORDS[rng.integers(len(WORDS))]
        elif kind < 0.97:  # values from nearby are often valid, and make polygons that are not
            source = max(0, at - rng.choice([2, 12, 32]))
            data[at : at + 4] = data[source : source + 4]
        else:
            del data[at + 1 : max(at, source) + 1]
    return bytes(data)


def main(count, paths):
    rng = np.random.default_rng(0)
    originals = [Path(path).read_bytes() for path in paths]
    probes = [NavMesh(decode(data)).random_points(rng, 500) for data in originals]
    refused = 0
    for index in range(count):
        try:
            tile = decode(mutate(originals[index % len(paths)], rng))
        except ValueError:
            refused += 1
            continue
        navmesh, points = NavMesh(tile), rng.choice(probes[index % len(paths)], 20)
        navmesh.geodesics(points, points[0])
        for sliding, start in enumerate(points):
            navmesh.step(start, start + rng.normal(0, 1, 3), sliding % 2)
    print(f"{refused} refused, {count - refused} queried")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
