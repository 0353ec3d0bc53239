"""Keeps Numba's cache of compiled kernels usable in a read-only install, and after an upgrade."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def provide_kernel_cache() -> None:
    """Numba tries the install and the home folder, and fails if it can write to neither."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    usual = Path(__file__).with_name("__pycache__"), caches / "numba"
    if os.environ.get("NUMBA_CACHE_DIR") or any(map(_can_be_written, usual)):
        return
    os.environ["NUMBA_CACHE_DIR"] = str(_private_folder())
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()


def forget_outdated_kernels() -> None:
    """Numba unpickles a kernel's index before it sees that the source has changed.

    After an upgrade that index can name a class that is gone, which must not stop the solve.
    """
    from numba.core.caching import IndexDataCacheFile

    load = IndexDataCacheFile._load_index

    def load_or_forget(index: IndexDataCacheFile) -> dict[object, object]:
        try:
            return load(index)
        except (ImportError, AttributeError):
            return {}

    IndexDataCacheFile._load_index = load_or_forget  # pyright: ignore[reportAttributeAccessIssue]


def _can_be_written(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def _private_folder() -> Path:
    """The same for each run of a user. A cache is code, so it must be theirs alone."""
    folder = Path(tempfile.gettempdir(), f"pubsubopt-kernels-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    private = found.st_uid == os.getuid() and not found.st_mode & 0o077
    return folder if private else Path(tempfile.mkdtemp(prefix="pubsubopt-kernels-"))
