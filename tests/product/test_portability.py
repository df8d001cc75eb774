"""Faults that would show only on Windows, or in another installation, caught on any system."""

import ast
import asyncio
import os
import re
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from popout.windows_loop import next_connection

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


@pytest.fixture(scope="module")
def source():
    """Each call and import in the product, with its place."""
    return [
        (f"{file.relative_to(ROOT)}:{node.lineno}", node)
        for package in PACKAGES
        for file in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call | ast.Import | ast.ImportFrom)
    ]


def uses_the_locale(call):
    function, arguments = ast.unparse(call.func), ast.unparse(call).partition("(")[2]
    if "encoding=" in arguments or "'utf-8" in arguments or function.startswith("sources."):
        return False
    if re.fullmatch(r"(?!Image\.|archive\.).*\.(fd)?open|open", function):
        return not re.search(r"'[rwxa]\+?b\+?'", arguments)
    return function.endswith((".read_text", ".write_text", "TextIOWrapper")) or any(
        one.arg == "text" and ast.unparse(one.value) == "True" for one in call.keywords
    )


def sorts_paths(call):
    return re.match(r"sorted\(.*\.(r?glob|iterdir)\(", ast.unparse(call))


def pads_no_date(call):
    return re.search(r"%-[dmHIj]", ast.unparse(call))


@pytest.mark.parametrize(
    ("is_faulty", "example"),
    [
        (uses_the_locale, "path.open('w')"),
        (sorts_paths, "sorted(folder.rglob('*'))"),
        (pads_no_date, "print(f'{day:%-d}')"),
    ],
)
def test_no_call_means_something_else_on_windows(source, is_faulty, example):
    assert is_faulty(ast.parse(example, mode="eval").body)
    assert [at for at, node in source if isinstance(node, ast.Call) and is_faulty(node)] == []


def test_every_imported_library_is_declared(source):
    imported = {
        name.partition(".")[0]
        for _, node in source
        if not isinstance(node, ast.Call)
        for name in ([node.module] if hasattr(node, "module") else [n.name for n in node.names])
    }
    declared = {Requirement(each).name for each in PROJECT["project"]["dependencies"]}
    provided = {
        module
        for module, distributions in packages_distributions().items()
        if declared & set(map(canonicalize_name, distributions))
    }
    own = {Path(package).name for package in PACKAGES}
    # `rdms()` hands a result to rsatoolbox, for those who have it.
    assert imported - provided - own - sys.stdlib_module_names == {"rsatoolbox"}


def test_any_text_goes_down_a_pipe_that_has_a_code_page():
    program = "from popout.cli import main; main(['--help']); print('σ 猫')"
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode().splitlines()[-1] == "σ 猫"


def test_a_client_that_leaves_before_it_is_accepted_does_not_close_the_port():
    faults = [OSError(10057, "The socket is not connected"), ConnectionResetError()]

    async def accept(listener):
        listener.getsockname()  # which fails once it is closed
        if faults:
            raise faults.pop()
        return "a participant"

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert asyncio.run(next_connection(accept, listener)) == "a participant"
    with pytest.raises(OSError, match=r"Bad file descriptor|not a socket"):
        asyncio.run(next_connection(accept, listener))
