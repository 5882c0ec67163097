"""What code a result comes from, so that nothing kept from other code is reused.

Imports are read from the source, not from `sys.modules`, so that the answer is the same in every
process, whatever else it has imported. Nothing here runs any of that code.
"""

import ast
import hashlib
import pkgutil
import re
import sys
import uuid
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name, spec_from_file_location
from itertools import accumulate, chain
from pathlib import Path
from types import ModuleType

from jtool.console import log

Code = dict[str, str]  # a checksum, by the name of a module or a library

_PACKAGE = Path(__file__).parent
# Calls that import a module whose name or path may be known only at run time.
_IMPORTERS = {"import_module", "__import__", "spec_from_file_location", "run_path", "run_module"}
_THIS_PROCESS = uuid.uuid4().hex

_first_seen: dict[str, str] = {}  # each checksum as it was when this process first looked at it


def jtool_code() -> Code:
    """jtool's source files, and the versions of all libraries that it needs."""
    files = _PACKAGE.rglob("[!.]*.py")
    sources = {f.relative_to(_PACKAGE).as_posix(): _state(str(f), f.read_bytes()) for f in files}
    return sources | _jtools_libraries()


def module_code(module: ModuleType) -> Code:
    """A module's source and all that it imports, directly or not, besides `jtool_code`.

    An installed library counts as a whole, with the libraries that it needs. Any other module,
    such as one of an editable package, counts by its source, and its imports are followed.
    """
    file = getattr(module, "__file__", None)
    start = module.__spec__ or (file and spec_from_file_location(module.__name__, file))
    if not start:  # a notebook's cell has no source to compare
        return {module.__name__: _THIS_PROCESS}
    code: Code = {}
    waiting, seen = [start], {start.origin}
    while waiting:
        spec = waiting.pop()
        source = _read(spec)
        # Added to, since modules in different folders can have one name.
        code[spec.name] = code.get(spec.name, "") + _state(str(spec.origin), source)
        if (library := _library_of(spec)) is not None:
            code |= _libraries([library.name], known=code | _jtools_libraries())
            if spec.name.partition(".")[0] != start.name.partition(".")[0]:
                continue
        for imported in _imported_by(spec, source):
            if imported.has_location and imported.origin not in seen:
                seen.add(imported.origin)
                waiting.append(imported)
    return code


def _state(place: str, content: bytes) -> str:
    """The content's checksum, marked if this process may still run an earlier version of it."""
    now = hashlib.sha256(content).hexdigest()
    if (first := _first_seen.setdefault(place, now)) == now:
        return now
    log.warning("%s has changed since it was imported; restart Python to use the new code", place)
    return f"{now} after {first}"


def _read(spec: ModuleSpec) -> bytes:
    try:
        return spec.loader.get_data(spec.origin)  # type: ignore[union-attr]
    except (AttributeError, OSError):  # a loader without files, or a file that is gone
        return _THIS_PROCESS.encode()


def _imported_by(spec: ModuleSpec, source: bytes) -> Iterator[ModuleSpec]:
    """The modules that importing and using this one can load, with the packages above them."""
    names, computed = _import_names(source)
    folder = str(Path(str(spec.origin)).parent)
    wanted = [spec.parent, *names, *(_modules_in([folder], spec.parent or "") if computed else ())]
    for name in filter(None, wanted):
        with suppress(ImportError):  # a relative import outside a package
            yield from _located(resolve_name(name, spec.parent), folder)


@lru_cache(4096)
def _import_names(source: bytes) -> tuple[list[str], bool]:
    """What the source imports anywhere in it, and whether it also imports by computed names."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # compiled code, or a module that cannot be imported
        return [], False
    names, computed = [], False
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            names += [base + alias.name for alias in node.names]  # each may be a module
        elif isinstance(node, ast.Call):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if called in _IMPORTERS:
                computed = True
                literals = [a.value for a in node.args[:1] if isinstance(a, ast.Constant)]
                names += [name for name in literals if isinstance(name, str)]
    return names, computed


def _modules_in(folders: list[str], package: str) -> Iterator[str]:
    for found in pkgutil.iter_modules(folders, f"{package}." if package else ""):
        yield found.name
        if found.ispkg:
            inside = [str(Path(folder, found.name.rpartition(".")[2])) for folder in folders]
            yield from _modules_in(inside, found.name)


def _located(name: str, beside: str) -> Iterator[ModuleSpec]:
    """The modules `a`, `a.b` and `a.b.c` of the name "a.b.c", as far as they exist."""
    top, *inner = accumulate(name.split("."), "{}.{}".format)
    if top in ("jtool", "__main__", *sys.stdlib_module_names):
        return
    spec = None
    with suppress(ValueError):  # a module that was made by hand has no spec
        spec = find_spec(top)
    spec = spec or PathFinder.find_spec(top, [beside])
    while spec is not None:
        yield spec
        if not inner or not spec.submodule_search_locations:
            return
        spec = _submodule(inner.pop(0), spec.submodule_search_locations)


def _submodule(name: str, folders: Iterable[str]) -> ModuleSpec | None:
    """Unlike `find_spec`, this does not import the package above."""
    finders = filter(None, map(pkgutil.get_importer, folders))
    found = [spec for finder in finders if (spec := finder.find_spec(name))]
    if modules := [spec for spec in found if spec.loader is not None]:
        return modules[0]
    namespace = ModuleSpec(name, None)
    namespace.submodule_search_locations = [
        folder for spec in found for folder in spec.submodule_search_locations or ()
    ]
    return namespace if found else None


def _library_of(spec: ModuleSpec) -> metadata.Distribution | None:
    """The library that installed the module's file, if one did."""
    file = Path(str(spec.origin))
    depth = spec.name.count(".") + (spec.submodule_search_locations is not None)
    if depth >= len(file.parents):
        return None
    root = file.parents[depth]
    entry = f"\n{file.relative_to(root).as_posix()},"
    likely = metadata.distributions(name=spec.name.partition(".")[0], path=[str(root)])
    libraries = chain(likely, metadata.distributions(path=[str(root)]))
    return next((d for d in libraries if entry in f"\n{d.read_text('RECORD')}"), None)


@cache
def _jtools_libraries() -> Code:
    """Read once, since an upgrade does not change the libraries that a process has loaded."""
    return _libraries(_required_by(metadata.distribution("jtool")), known=())


def _libraries(names: Iterable[str], known: Container[str]) -> Code:
    """Those of the libraries, and of all that they need, that are installed and not `known`."""
    code: Code = {}
    waiting = list(names)
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        if name == "jtool" or (key := f"library {name}") in code or key in known:
            continue
        with suppress(metadata.PackageNotFoundError):
            library = metadata.distribution(name)
            code[key] = _state(f"{name} in {library.locate_file('')}", _release(library))
            waiting += _required_by(library)
    return code


def _required_by(library: metadata.Distribution) -> list[str]:
    """The names of what a library needs on any platform, leaving out its extras."""
    needed = [line for line in library.requires or () if not re.search(r"\bextra\s*==", line)]
    return [re.split(r"[^\w.-]", line)[0] for line in needed]


def _release(library: metadata.Distribution) -> bytes:
    """The version, and the sources as installed: a user's own package may keep its version."""
    sources = re.findall(r"^\w.*\.py,.*", library.read_text("RECORD") or "", re.MULTILINE)
    return "\n".join([library.version, *sorted(sources)]).encode()
