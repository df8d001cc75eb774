"""Set-up, the demo and the tests, on every system. The scripts beside this file call it.

It needs only the standard library, and runs on a Python that is too old for Popout itself.
"""

from __future__ import annotations

import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
WINDOWS = os.name == "nt"
PROGRAMS = "Scripts" if WINDOWS else "bin"
VENV = ROOT / ".venv"
PYTHON = (ROOT / ".python-version").read_text(encoding="ascii").strip()
SUPPORTED = (
    "Linux with glibc 2.28 or later, on x86-64 or ARM; macOS 14 or later, on Apple silicon; "
    "and 64-bit Windows, on Intel or AMD"
)


def unsupported() -> str | None:
    """This system in words, if PyTorch or Mitsuba has no build for it."""
    system, machine = platform.system(), platform.machine().lower()
    if system == "Linux" and machine in ("x86_64", "aarch64"):
        library, version = platform.libc_ver()
        if library != "glibc":
            return "Linux without glibc"
        return None if _numbers(version) >= (2, 28) else f"Linux with glibc {version}"
    if system == "Darwin" and "ARM64" in platform.version():  # also for a Python under Rosetta
        version = platform.mac_ver()[0]
        # A Python that was built for an old macOS is told 10.16 by every newer one.
        return None if _numbers(version) >= (14,) or version == "10.16" else f"macOS {version}"
    if system == "Windows" and machine == "amd64":
        return None
    return f"{'macOS' if system == 'Darwin' else system} on {machine}"


def set_up(*sync_arguments: str) -> None:
    """Bring .venv in line with uv.lock. uv fetches a Python if none here will do."""
    if system := unsupported():
        sys.exit(
            f"Popout cannot be installed on {system}, for which PyTorch has no build.\n"
            f"It runs on {SUPPORTED}. Participants and the dashboard need only a browser."
        )
    uv = _uv()
    if not VENV.is_dir():
        print("Installing Popout into .venv. PyTorch makes this a large download.", flush=True)
    python = f"cpython-{PYTHON}"
    if "ARM64" in platform.version() and platform.machine() == "x86_64":
        python += "-macos-aarch64"  # under Rosetta, uv would take this Intel Python
    # Where Python may not cache its bytecode, every command would compile its libraries anew.
    options = ("--frozen", "--inexact", "--compile-bytecode", "--python", python)
    _run(uv, "sync", *options, *sync_arguments)
    sources = ("analysis", "backend", "migrations", "stimuli")
    _run(VENV / PROGRAMS / "python", "-m", "compileall", "-q", *sources)


def demo(*arguments: str) -> NoReturn:
    # The copy of the lock file says that set-up ran to its end for these very versions.
    lock, installed = (ROOT / "uv.lock").read_bytes(), VENV / "demo.lock"
    if not installed.is_file() or installed.read_bytes() != lock:
        set_up("--no-dev")
        installed.write_bytes(lock)
    _become(VENV / PROGRAMS / "popout", "demo", *arguments)


def test(*arguments: str) -> NoReturn:
    set_up()
    if npm := shutil.which("npm"):
        _run(npm, "ci", "--silent")
        if arguments in ((), ("--slow",)):
            _run(npm, "test", "--silent")
    else:
        print("Skipped: the runner's unit tests, because Node.js is not installed.", flush=True)
    # Browser tests mostly wait, so three processes suit even two cores, with one thread each.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ["PYTHONUTF8"] = "1"  # the tests' own files, unlike Popout's, name no encoding
    os.chdir(ROOT)
    options = ("--numprocesses", "3", "--dist", "worksteal", "--durations", "15")
    _become(VENV / PROGRAMS / "pytest", *options, *arguments)


def _uv() -> str:
    """The uv on the PATH, or else one in .uv, which is installed if need be."""
    own = ROOT / ".uv"
    path = os.pathsep.join([os.environ.get("PATH", ""), str(own / "bin"), str(own / PROGRAMS)])
    if not shutil.which("uv", path=path):
        print("Installing uv into .uv", flush=True)
        if _succeeds(sys.executable, "-m", "pip", "--version"):
            _run(sys.executable, "-m", "pip", "install", "-q", "--upgrade", "--target", own, "uv")
        elif _succeeds(sys.executable, "-m", "venv", own):
            _run(own / PROGRAMS / "python", "-m", "pip", "install", "-q", "uv")
    return shutil.which("uv", path=path) or sys.exit(
        "This Python has neither pip nor venv. Install either, or uv, and try again."
    )


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".") if part.isdecimal())


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _run(*command: str | Path) -> None:
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def _become(program: Path, *arguments: str) -> NoReturn:
    """Windows cannot replace a process, so there this one waits, and leaves Ctrl+C to the other."""
    if not WINDOWS:
        os.execv(program, [str(program), *arguments])
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([program, *arguments]))


if __name__ == "__main__":
    {"setup": set_up, "demo": demo, "test": test}[sys.argv[1]](*sys.argv[2:])
