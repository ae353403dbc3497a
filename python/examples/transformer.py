"""One transformer block. It prints the same hash on the CPU and on a GPU, which TWINPATH_BACKEND chooses."""

import hashlib

import numpy as np
import twinpath as tp

TOKENS, WIDTH, HEADS = 128, 256, 4


def block(x: tp.Array, attend: tp.Array, mix: tp.Array, widen: tp.Array, narrow: tp.Array) -> tp.Array:
    q, k, v = tp.permute_dims((tp.layer_norm(x) @ attend).reshape(TOKENS, 3, HEADS, -1), (1, 2, 0, 3))
    is_visible = tp.tril(tp.ones((TOKENS, TOKENS), dtype=tp.bool))
    scores = tp.where(is_visible, q @ k.mT * q.shape[-1] ** -0.5, -tp.inf)
    x = x + tp.moveaxis(tp.softmax(scores, axis=-1) @ v, 0, 1).reshape(TOKENS, WIDTH) @ mix
    hidden = tp.layer_norm(x) @ widen
    return x + (0.5 * hidden * (1 + tp.erf(hidden * 0.5**0.5))) @ narrow


def main() -> None:
    rng = tp.random.default_rng(0)
    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    weights = [rng.normal(0, shape[0] ** -0.5, shape, dtype=tp.float32) for shape in shapes]
    y = block(rng.normal(size=(TOKENS, WIDTH), dtype=tp.float32), *weights)
    print(f"mean {y.mean():.6f} and deviation {y.std():.6f} on {y.device}")
    print("hash:", hashlib.sha256(np.asarray(y).tobytes()).hexdigest()[:16])


if __name__ == "__main__":
    main()
