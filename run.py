"""Sets Ashwood up in .venv, then opens the window. It needs only Python.

python3 run.py [ARGUMENTS]         the window, or any `ashwood` command
python3 run.py test [ARGUMENTS]    the tests
python3 run.py benchmarks [NAMES]  the benchmarks

Any Python from 3.6 on may start this file, so it keeps to the syntax of 3.6.
"""

import ctypes
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
INTERPRETER = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
PYTHON = ENVIRONMENT / INTERPRETER
VERSION = (ROOT / ".python-version").read_text().strip()

# What Qt loads on Linux, with the Debian package of each. The second set is for a real screen.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libX11.so.6": "libx11-6",
    "libxkbcommon.so.0": "libxkbcommon0",
}
SCREEN_LIBRARIES = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_libraries(wanted: "dict[str, str]") -> None:
    missing = [library for library in wanted if not loads(library)]
    if not missing:
        return
    if shutil.which("apt-get"):
        commands = [["apt-get", "update"], ["apt-get", "install", "-y", *(wanted[name] for name in missing)]]
    elif shutil.which("dnf"):
        commands = [["dnf", "install", "-y", *(f"{name}()(64bit)" for name in missing)]]
    else:
        sys.exit(f"Qt needs these system libraries. Install them, and run this again: {' '.join(missing)}")
    prefix = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not prefix or shutil.which("sudo"):
        for command in commands:
            subprocess.run(
                [*prefix, *command], stdout=sys.stderr, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            )
    if not all(map(loads, missing)):
        advice = " && ".join(" ".join(map(shlex.quote, ["sudo", *command])) for command in commands)
        sys.exit(f"Qt needs system libraries. Install them, and run this again:\n    {advice}")


def output_of(*command: str) -> str:
    """Empty if the command is absent or fails."""
    try:
        return os.fsdecode(subprocess.check_output(command, cwd=ROOT, stderr=subprocess.DEVNULL)).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def python_behind(*command: str) -> str:
    """The interpreter that a command starts, outside any environment; empty unless it has the wanted version."""
    code = "import os, sys; assert '%d.%d' % sys.version_info[:2] == sys.argv[1]; "
    code += "sys.stdout.buffer.write(os.fsencode(sys._base_executable))"
    return output_of(*command, "-I", "-c", code, VERSION)


def installed_python() -> str:
    name = f"python{VERSION}"
    folders = [*os.get_exec_path(), os.path.dirname(sys.executable), "/usr/local/bin", "/opt/homebrew/bin"]
    commands = [[sys.executable], *([os.path.join(folder, name)] for folder in folders), ["py", f"-{VERSION}"]]
    return next(filter(None, (python_behind(*command) for command in commands)), "")


def python_from_uv() -> str:
    """uv downloads one into its own folder. Where uv is absent too, it is installed for the moment."""
    print(f"Getting Python {VERSION} with uv.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        uv = ["uv"]
        if not shutil.which("uv"):
            uv = [os.path.join(folder, INTERPRETER), "-m", "uv"]
            output_of(sys.executable, "-m", "venv", folder)
            output_of(uv[0], "-m", "pip", "install", "--only-binary", "uv", "uv")
        return python_behind(*uv, "run", "--no-project", "--python", VERSION, "python")


def environment_fits() -> bool:
    settings = ENVIRONMENT / "pyvenv.cfg"
    made_by = rf"(?m)^version(_info)? *= *{re.escape(VERSION)}\b"
    return PYTHON.exists() and settings.exists() and bool(re.search(made_by.encode(), settings.read_bytes()))


def make_environment() -> None:
    """An environment that is there stays until the Python for the new one has been found."""
    python = installed_python() or python_from_uv()
    if not python:
        sys.exit(f"Ashwood needs Python {VERSION}: install it from python.org/downloads, and run this again.")
    if (ENVIRONMENT / "pyvenv.cfg").exists() and not environment_fits():
        print(f"Replacing .venv with one for Python {VERSION}. Install your plugins in it again.", file=sys.stderr)
        if ENVIRONMENT.is_symlink():
            ENVIRONMENT.unlink()
        else:
            shutil.rmtree(ENVIRONMENT)
    if subprocess.run([python, "-m", "venv", str(ENVIRONMENT)], stdout=sys.stderr).returncode:
        sys.exit(f"Could not make .venv. On Debian or Ubuntu, first run: sudo apt-get install python{VERSION}-venv")


def install_packages(extra: str) -> None:
    """Once, and again whenever the requirements change or the folder moves."""
    lock = ROOT / "requirements.lock"
    digest = hashlib.sha256(lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "installed"
    if environment_fits() and stamp.exists() and stamp.read_text() in (digest + extra, digest + "[dev]"):
        return
    if not (environment_fits() and output_of(str(PYTHON), "-m", "pip", "-V")):
        make_environment()
    print("Installing Ashwood's packages in .venv. This takes a few minutes, once.", file=sys.stderr)
    install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*install, "-c", lock.name, "-e", f".{extra}"], cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The packages could not be installed: see above.")
    stamp.write_text(digest + extra)


def main(words: "list[str]") -> int:
    tool = {"test": ["-m", "pytest"], "benchmarks": [str(ROOT / "benchmarks" / "run.py")]}.get("".join(words[:1]))
    opens_window = not tool and all(map(os.path.exists, words))
    if sys.platform == "linux" and (tool or opens_window or words[0] == "report"):
        install_system_libraries(QT_LIBRARIES | SCREEN_LIBRARIES if opens_window else QT_LIBRARIES)
    install_packages("[dev]" if tool else "")
    command = [str(PYTHON), *tool, *words[1:]] if tool else [str(PYTHON), "-P", "-m", "ashwood", *words]
    if tool:
        os.chdir(ROOT)
    if sys.platform == "win32":
        return subprocess.run(command).returncode
    os.execv(PYTHON, command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
