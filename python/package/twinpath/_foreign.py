"""Other libraries' types, which are looked for only among the modules that the program has imported."""

import sys


def is_a(value: object, module: str, *names: str) -> bool:
    return isinstance(value, tuple(getattr(sys.modules.get(module), name, ()) for name in names))
