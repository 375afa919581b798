"""The `ashwood` command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from ashwood import signals

FAILURE, BAD_INPUT = 1, 2


def _dispatch(words: list[str]) -> int:
    from ashwood.cli.arguments import parser

    grammar, commands = parser()
    opens_window = not words or not (words[0] in commands or words[0].startswith("-"))
    if opens_window and words and not all(map(os.path.exists, words)):
        absent = next(word for word in words if not os.path.exists(word))
        grammar.error(f"there is no file or command {absent!r}")
    arguments = None if opens_window else grammar.parse_args(words)

    from ashwood.api import InputError
    from ashwood.engine.folders import keep_compiled_models

    keep_compiled_models()
    try:
        if arguments is None:
            from ashwood_gui.application import run_window

            return run_window(words)
        from ashwood.cli import commands as run

        status: int = getattr(run, arguments.command or "version")(arguments)
        return status
    except InputError as error:
        from ashwood.views.exports import printable

        print(f"ashwood: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT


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
        status = _dispatch(list(sys.argv[1:] if words is None else words))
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
