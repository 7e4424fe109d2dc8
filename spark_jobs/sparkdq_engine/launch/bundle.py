"""The job file and one zip: all that a machine with only Spark needs."""

from __future__ import annotations

import importlib.util
import marshal
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path

from sparkdq_engine.errors import SetupError
from sparkdq_engine.launch.request import STAGED_FILE, STAGED_PACKAGE, Request

JOB_MODULE = "sparkdq_job"
#: Each has a pure-Python form, since a zip cannot carry native code.
_PACKAGES = ("sparkdq_engine", "yaml", "jinja2", "markupsafe")
_SHIPPED = (".py", ".html", ".css", ".json", ".properties")
_UNCHECKED_BYTECODE = (1).to_bytes(4, "little") + bytes(8)


@dataclass(frozen=True)
class Bundle:
    job: Path
    zip: Path


def _origin(module: str) -> Path:
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None or not Path(spec.origin).is_file():
        raise SetupError(f"{module} is not installed here, so it cannot be bundled")
    return Path(spec.origin)


def _files(root: Path, suffixes: Sequence[str] | None) -> Iterator[tuple[Path, str]]:
    for file in sorted(root.rglob("*")) if root.is_dir() else [root]:
        name = file.relative_to(root.parent)
        wanted = (
            file.suffix in suffixes
            if suffixes
            else not any(part.startswith((".", "__pycache__")) for part in name.parts)
        )
        if wanted and file.is_file():
            yield file, name.as_posix()


def _bytecode(file: Path) -> bytes:
    """Spares the driver the compiling. A Python of another version passes over it and takes the source."""
    code = SourceFileLoader(file.stem, str(file)).get_code(file.stem)
    return importlib.util.MAGIC_NUMBER + _UNCHECKED_BYTECODE + marshal.dumps(code)


def write_bundle(folder: str | Path, request: Request | None = None, modules: Sequence[Path] = ()) -> Bundle:
    """:param modules: files and packages of users' own rules, to travel along."""
    bundle = Bundle(Path(folder, f"{JOB_MODULE}.py"), Path(folder, "sparkdq.zip"))
    bundle.job.parent.mkdir(parents=True, exist_ok=True)
    # A copy, because the installed file would put all of site-packages ahead of the cluster's PySpark.
    if not (bundle.job.exists() and bundle.job.samefile(_origin(JOB_MODULE))):
        shutil.copyfile(_origin(JOB_MODULE), bundle.job)
    with zipfile.ZipFile(bundle.zip, "w", strict_timestamps=False) as archive:
        for package in _PACKAGES:
            for file, name in _files(_origin(package).parent, _SHIPPED):
                archive.write(file, name)
                if file.suffix == ".py":
                    archive.writestr(f"{name}c", _bytecode(file))
        _add_modules(archive, modules)
        if request:
            archive.writestr(f"{STAGED_PACKAGE}/__init__.py", "")
            archive.writestr(f"{STAGED_PACKAGE}/{STAGED_FILE}", request.to_json())
    return bundle


def write_modules(folder: Path, modules: Sequence[Path]) -> Path:
    path = folder / "sparkdq_plugins.zip"
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        _add_modules(archive, modules)
    return path


def _add_modules(archive: zipfile.ZipFile, modules: Sequence[Path]) -> None:
    files = [each for module in modules for each in _files(module, None)]
    # A package without __init__.py is found only by its folder's own entry.
    for folder in sorted({parent for _, name in files for parent in Path(name).parents[:-1]}):
        archive.writestr(f"{folder.as_posix()}/", "")
    for file, name in files:
        archive.write(file, name)
