"""The `ashwood` command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from ashwood.cli.statuses import BAD_INPUT, FAILURE
from ashwood.system import signals


def _dispatch(words: list[str], owns_process: bool) -> int:
    from ashwood.cli.arguments import parser

    grammar, commands = parser()
    opens_window = not words or not (words[0] in commands or words[0].startswith("-"))
    if opens_window and words and not all(map(os.path.exists, words)):
        absent = next(word for word in words if not os.path.exists(word))
        grammar.error(f"there is no file or command {absent!r}")
    arguments = None if opens_window else grammar.parse_args(words)

    from ashwood.api import InputError
    from ashwood.system.folders import keep_compiled_models
    from ashwood.system.log import log_crashes, log_failure

    keep_compiled_models()
    if owns_process:
        log_crashes()
    try:
        if arguments is None:
            from ashwood_gui.application import run_window

            return run_window(words)
        if arguments.command == "plugins":
            from ashwood.cli.plugins import plugins

            return plugins(arguments)
        from ashwood.cli import commands as run

        status: int = getattr(run, arguments.command or "version")(arguments)
        return status
    except InputError as error:
        log_failure("A command", error)
        from ashwood.views.exports import printable

        print(f"ashwood: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except Exception as error:
        log_failure("A command", error)
        raise


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if words is None:  # The process is ours.
        signals.handle_ending(signals.end_process)
        # Looking for cycles among the libraries' objects, as they load and again at exit, is a fifth of a short run.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        status = _dispatch(list(sys.argv[1:] if words is None else words), owns_process=words is None)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("ashwood: interrupted.", file=sys.stderr)
        return signals.INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILURE
    except (MemoryError, RuntimeError) as error:
        print(f"ashwood: {str(error) or 'out of memory.'}", file=sys.stderr)
        return FAILURE
