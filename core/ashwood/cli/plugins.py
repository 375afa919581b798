"""The `plugins` command: lists them, checks them, or writes a new one."""

from argparse import Namespace
from pathlib import Path

from ashwood.api import InputError
from ashwood.cli.printing import print_json
from ashwood.cli.statuses import FAILURE
from ashwood.engine.evidence.options import DEFAULT_SAMPLER
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.methods import options_of
from ashwood.records.options import as_text
from ashwood.views.exports import printable

METHODS = ("solver", "estimator", "sampler")


def _check_plugins(registry: Registry, arguments: Namespace) -> int:
    from ashwood.engine.running.conformance import check

    name, results = arguments.name, []
    for plugin in registry.plugins():
        chosen = name == plugin.source.name or (name is None and not plugin.source.built_in)
        if chosen and plugin.error:
            results.append({"name": plugin.source.name, "check": "loading", "passed": False, "detail": plugin.error})
        for method in plugin.listed:
            if method.kind in METHODS and (chosen or name == method.id):
                results += [
                    {"name": method.id, "check": found.name, "passed": found.passed, "detail": found.detail}
                    for found in check(registry, method)
                ]
    if name and not results:
        raise InputError(f"There is no plugin with methods, and no method, called {name!r}.")
    lines = [
        f"{'pass' if item['passed'] else 'FAIL'}  {item['name']}: {item['check']}. {item['detail']}" for item in results
    ]
    if arguments.json:
        print_json({"plugins": results})
    else:
        print(
            printable("\n".join(lines)) or "No third-party plugin is installed. Name a built-in method to check that."
        )
    return 0 if all(item["passed"] for item in results) else FAILURE


def plugins(arguments: Namespace) -> int:
    if arguments.action == "new":
        from ashwood.engine.registry.scaffold import write_plugin

        folder = write_plugin(arguments.name or "", Path())
        print(f"Wrote {folder}. Install it beside Ashwood with: pip install -e ./{folder}")
        return 0
    registry = Registry()
    if arguments.action == "check":
        return _check_plugins(registry, arguments)
    listed, lines, default_sampler = [], [], registry.find("sampler", DEFAULT_SAMPLER)
    for plugin in registry.plugins():
        methods = [item for item in plugin.listed if item.kind in METHODS]
        others = [f"{item.kind} {item.id}" for item in plugin.listed if item not in methods]
        about = {"version": plugin.source.version, "origin": plugin.origin, "state": plugin.state}
        listed.append(
            {
                "name": plugin.source.name,
                "methods": [method.id for method in methods],
                "error": plugin.error,
                "offers": others,
            }
            | about
        )
        lines += [
            f"{plugin.source.name} ({', '.join(filter(None, about.values()))})",
            *(f"  {text}" for text in (plugin.error, ", ".join(others)) if text),
        ]
        for method in methods:
            lines.append(f"  {method.kind} {method.id}: {method.summary}")
            sampler = default_sampler if method.kind == "estimator" and "chain" in method.needs else None
            for option in options_of(method, sampler):
                about_it = " ".join(filter(None, ("|".join(option.choices), option.help)))
                lines.append(f"      {option.name}={as_text(option.default)}  {about_it}")
    if arguments.json:
        print_json({"plugins": listed})
    else:
        print(printable("\n".join(lines)))
    return 0
