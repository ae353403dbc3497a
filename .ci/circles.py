#!/usr/bin/env python3
"""Fails if the source files of a Rust crate import each other in a circle.

A file imports another if it names an item that is defined there, by any path, or re-exports it. Declaring a module
is no import, and neither is a link in a comment.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

RustPath = tuple[str, ...]

NOT_CODE = re.compile(
    r"""pub\(in [\w:]+\)|//[^\n]*|/\*.*?\*/|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\[^']*'?|[^'\\])'""",
    re.DOTALL,
)
USE = re.compile(r"\buse\s+([^;<]+);")
INLINE_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
INLINE_MODULE = re.compile(r"^(?:pub\S* )?mod \w+ \{$.*?^\}$", re.DOTALL | re.MULTILINE)
CHILD = re.compile(r'^(?:#\[path = "(.+)"\]\n)?(?:pub\S* )?mod (\w+);', re.MULTILINE)


@dataclass(eq=False)
class Module:
    file: Path
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    imported: dict[str, RustPath] = field(default_factory=dict)
    paths: set[RustPath] = field(default_factory=set)
    exported_macros: set[str] = field(default_factory=set)

    def root(self) -> "Module":
        return self.parent.root() if self.parent else self

    def all(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.all()

    def definer(self, path: RustPath) -> "Module | None":
        """The module that a path from this one ends in, unless that only passes on another crate's item."""
        if not path:
            return self
        first, rest = path[0], path[1:]
        known = {"crate": self.root(), "super": self.parent, "self": self, **self.children}
        if module := known.get(first):
            return module.definer(rest)
        if whole := self.imported.get(first):
            return self.definer(whole + rest) if whole[0] in known or whole[0] in set(self.imported) - {first} else None
        return next((module for module in self.all() if not self.parent and first in module.exported_macros), self)


def leaves(tree: str) -> Iterator[tuple[str, RustPath]]:
    """Each name that a `use` brings in, with its path."""
    prefixes: list[RustPath] = [()]
    for text, end in re.findall(r"([^{},]*)([{},]|$)", tree):
        written, _, alias = text.partition(" as ")
        path = prefixes[-1] + tuple(re.findall(r"\w+", written))
        if end == "{":
            prefixes.append(path)
        elif text.strip():
            path = path[:-1] if path[-1] == "self" else path
            yield alias.strip() or ("*" if "*" in written else path[-1]), path
        if end == "}":
            prefixes.pop()


def load(file: Path, parent: Module | None = None) -> Module:
    source, module = file.read_text(encoding="utf-8"), Module(file, parent)
    folder = file.with_suffix("") if parent and file.name != "mod.rs" else file.parent
    for given, name in CHILD.findall(source):
        candidates = [file.parent / given] if given else [folder / f"{name}.rs", folder / name / "mod.rs"]
        module.children[name] = load(next(path for path in candidates if path.is_file()), module)
    code = INLINE_MODULE.sub(lambda inner: re.sub(r"(?<!:)super\b", "self", inner[0]), NOT_CODE.sub("", source))
    for name, path in (leaf for tree in USE.findall(code) for leaf in leaves(tree)):
        if path != ("self", name):
            module.imported.setdefault(name, path)
        module.paths.add(path)
    module.paths |= {tuple(path.split("::")) for path in INLINE_PATH.findall(USE.sub("", code))}
    module.exported_macros = set(re.findall(r"#\[macro_export\]\s*(?:#.*\s*)*macro_rules! (\w+)", code))
    return module


def circles(root: Module) -> Iterator[str]:
    """The shortest circles. Each import is shown in one at most."""
    imports: dict[Module, dict[Module, set[str]]] = {module: {} for module in root.all()}
    for module, others in imports.items():
        for path in sorted(module.paths):
            if (other := module.definer(path)) and other is not module:
                others.setdefault(other, set()).add(path[-1])

    def shortest(start: Module) -> list[Module]:
        routes, seen = [[start]], set[Module]()
        for route in routes:
            if start in imports[route[-1]]:
                return [*route, start]
            routes.extend([*route, other] for other in imports[route[-1]] if other not in seen)
            seen.update(imports[route[-1]])
        return []

    while circle := min(filter(None, map(shortest, imports)), key=len, default=None):
        yield "\n".join(f"  {a.file} -> {b.file}: {', '.join(sorted(imports[a].pop(b)))}" for a, b in pairwise(circle))


def main() -> None:
    patterns = ["*src/lib.rs", "*main.rs", ":(glob)**/tests/*.rs", ":(glob)**/examples/*.rs"]
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *(sys.argv[1:] or patterns)]
    roots = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.splitlines()
    if not roots:
        sys.exit("no crate was found; run this at the top of the repository")
    found = [circle for root in roots for circle in circles(load(Path(root)))]
    if found:
        sys.exit("\n\n".join(["These files import each other in circles:", *found]))


if __name__ == "__main__":
    main()
