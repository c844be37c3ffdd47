"""`yanagi.compile`."""

import subprocess
import tempfile
from pathlib import Path

from yanagi.compiling.jobs import JOBS, run
from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.core.progress import showing, steps
from yanagi.jit.numba_internals.cache import cache_folder
from yanagi.jit.numba_internals.processors import Processor, own_processor, portable_processors
from yanagi.parallel.other_process import other_process
from yanagi.parallel.threads import Threads, checkpoint

_SECONDS_BETWEEN_CHECKS = 0.1


def compile(*, portable: bool = False, n_jobs: int | None = None, progress: bool = True) -> Path:
    """Compile the kernels of every model and explanation now, so that no later run waits for them.

    They are kept in the folder that `YANAGI_CACHE_DIR` names, or else in the user's cache folder. They serve these
    versions of yanagi, Python, NumPy and Numba. Those that are there already are not compiled again.

    Parameters
    ----------
    portable : bool, default=False
        Compile for any processor of this family, x86-64 or ARM, as a container image needs. Such code can be slower
        than this processor's own, which is preferred if the folder has both.
    n_jobs : int, optional
        The number of processes. By default, one for each core.
    progress : bool, default=True
        Whether to show a progress bar in a terminal.

    Returns
    -------
    Path
        The folder. From now on it may be read-only.

    Examples
    --------
    >>> import yanagi as yg
    >>> folder = yg.compile(portable=True)  # doctest: +SKIP
    """
    workers = Threads(n_jobs)
    folder = _writable_folder()
    processors = portable_processors() if portable else [own_processor()]
    # Two jobs for one processor share some kernels, so they are started as far apart as can be.
    work = [(job, processor) for job in JOBS for processor in processors]
    with showing(progress), steps("Compiling", len(work)) as advance:

        def do(piece: tuple[str, Processor]) -> None:
            _run_elsewhere(*piece)
            advance(1)

        workers.map(do, work)
    return folder


def _writable_folder() -> Path:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o755)  # in an image, one user fills it and another reads it
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as problem:
        raise YanagiError(
            f"Cannot write to {quoted(folder)}: {problem.strerror}. Set YANAGI_CACHE_DIR to another folder."
        ) from problem
    return folder


def _run_elsewhere(job: str, processor: Processor) -> None:
    """A process compiles for the processor that it started with, and does not save again what it already holds."""
    with (
        tempfile.TemporaryFile() as output,
        other_process(run, job, environment=processor.environment(), output=output) as other,
    ):
        while other.returncode is None:
            try:
                other.wait(_SECONDS_BETWEEN_CHECKS)
            except subprocess.TimeoutExpired:
                checkpoint()
        if other.returncode:
            output.seek(0)
            last_line = output.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise YanagiError(f"Compiling {job} stopped with status {other.returncode}. {last_line}")
