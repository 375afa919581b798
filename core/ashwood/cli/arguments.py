"""The grammar of the command line. It imports nothing slow, so that help comes at once."""

import argparse
from functools import partial
from typing import Any, NoReturn

NAMES = "NAMES is a comma-separated list; * patterns and first:last ranges work."
TABLE = "CSV or other text, a workbook, SPSS, Stata, SAS, R, FITS, VOTable, Parquet, PLINK .bed, .zip, or SESSION#TABLE"
STATUS = (
    "Exit status: 0 for a result; 2 for bad input; 3 if a run did not converge or is not reliable; 1 for a failure."
)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, suggest_on_error=True, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


class _AddStep(argparse.Action):
    """Steps of every kind go into one list, in the order given."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, text: Any, flag: str | None = None) -> None:
        namespace.steps = [*namespace.steps, (self.option_strings[0].removeprefix("--"), text or "")]


def _preparing(parser: Parser) -> None:
    group = parser.add_argument_group("preparing the table (in the order given; each may be repeated)")
    add = partial(group.add_argument, action=_AddStep, dest="steps", default=[])
    add("--missing-code", metavar="[NAMES=]VALUE", help="a value that means missing, such as -999; none keeps all")
    add("--date-order", choices=("day-first", "month-first", "year-first"), help="for dates such as 01/02/2026")
    add("--transpose", nargs=0, help="turn rows into columns")
    add("--stack", metavar="'[KEY, VALUE =] NAMES'", help="stack wide columns into long form")
    add("--filter", metavar="EXPR", help="""keep the rows where this holds: 'age >= 18 and arm == "drug"'""")
    add("--compute", metavar="'NAME = EXPR'", help="add or replace a column; a date counts in days")
    add("--recode", metavar="'NAME: OLD=NEW, ...'", help="rename or merge categories; an empty NEW is missing")
    add("--order", metavar="'NAME: FIRST, ...'", help="the order of categories; the first is the baseline")


def _reading(parser: Parser) -> None:
    add = parser.add_argument_group("reading the table (worked out from the file unless given)").add_argument
    add("--separator", choices=("comma", "semicolon", "tab", "bar", "spaces"))
    add("--decimal", choices=("point", "comma"))
    add("--encoding", help="such as utf-8, cp1252 or shift_jis")
    add("--header-row", metavar="N", help="the line that holds the names; 0 for none")
    add("--units-row", metavar="yes|no", help="whether the line below the names holds units")
    add(
        "--sheet",
        metavar="NAME",
        help="a workbook's sheet, a table or file among several, or the group of an emcee file",
    )
    add(
        "--number",
        metavar="NAME",
        action="append",
        default=[],
        help="read this column as numbers, and its text as missing",
    )
    add("--text", metavar="NAME", action="append", default=[], help="read this column as categories")
    add(
        "--verbatim",
        metavar="NAME",
        action="append",
        default=[],
        help="the same, keeping letter case and NA as they are",
    )
    add(
        "--date",
        metavar="NAME",
        action="append",
        default=[],
        help="read this column as dates, and other text as missing",
    )


def _running(parser: Parser) -> None:
    add = parser.add_argument_group("running").add_argument
    add(
        "--set",
        metavar="OPTION=VALUE",
        action="append",
        default=[],
        help="an option of the method; `ashwood plugins` lists them",
    )
    add("--seed", metavar="N", type=int, default=0)
    add("--save", metavar="FILE.h5", help="add the runs to this session")
    add("--json", action="store_true", help="print one JSON object")
    add(
        "--jobs",
        metavar="N",
        type=int,
        default=0,
        help="threads for batches, folds and sweeps (default: one for each core)",
    )
    add("--scheduler", metavar="ADDRESS", default="", help="run those on this Dask cluster instead")


def _regression(parser: Parser) -> None:
    add = parser.add_argument
    add("table", metavar="TABLE", help=TABLE)
    add(
        "--predictors",
        metavar="NAMES",
        action="append",
        help="default: every column of numbers or categories with no other role",
    )
    add("--covariates", metavar="NAMES", action="append", default=[], help="adjusted for, without shrinkage")
    add("--ignore", metavar="NAMES", action="append", default=[], help="columns that are not predictors")
    add("--errors", metavar="NAME", default="", help="each row's known noise sd")
    add("--weights", metavar="NAME", default="", help="each row's relative precision; the noise level is estimated")
    add("--id", metavar="NAME", default="", help="the ID column; with --join it may be LEFT=RIGHT")
    add(
        "--missing",
        choices=("fill", "mean", "drop"),
        default="fill",
        help="fill a missing predictor from the others (default) or with its mean, or drop the row",
    )
    add(
        "--groups",
        metavar="NAMES",
        action="append",
        help="their rows share a random level; or none (default: repeated IDs)",
    )
    add(
        "--family",
        choices=("auto", "normal", "student", "binary", "ordinal", "count", "survival"),
        default="auto",
        help="default: binary for two values, else normal, or student if there are outliers",
    )
    add("--positive", metavar="VALUE", default="", help="the event, in a binary response or the --event column")
    add("--event", metavar="NAME", default="", help="for survival times: 1 at an event, 0 if censored")
    add("--exposure", metavar="NAME", default="", help="for counts: the time, area or size behind each")
    add("--interactions", action="store_true", help="also offer products of pairs of predictors, and squares")
    add("--solver", metavar="ID", default="auto", help="or several, with commas, to compare them (default: auto)")
    add("--no-intercept", action="store_true")
    add("--no-standardize", action="store_true", help="scale neither the predictors nor the response")
    add("--join", metavar="TABLE", help="a second table, matched by ID")
    add("--predict", metavar="TABLE", help="new rows to predict")
    add("--cv", metavar="K", type=int, default=0, help="cross-validate on K folds")


def _evidence(parser: Parser) -> None:
    add = parser.add_argument
    add("models", metavar="MODEL_FILE", nargs="*", help="several give a comparison")
    add(
        "--model-text",
        metavar="TEXT",
        action="append",
        default=[],
        help=r"a model in place of a file, with \n between lines",
    )
    add("--data", metavar="TABLE")
    add(
        "--estimator",
        metavar="ID",
        default="auto",
        help="or several, with commas, which share one chain (default: auto)",
    )
    add("--prior-widths", metavar="F,F", help="repeat with every prior this many times as wide")
    add("--repeat", metavar="N", type=int, default=1, help="repeat with this many seeds")
    add = parser.add_argument_group("draws from another program").add_argument
    add(
        "--chain",
        metavar="FILE",
        nargs="+",
        action="extend",
        help=(
            "emcee, GetDist, Cobaya, CmdStan, ArviZ, .npz or a table; numbered files (run_1, run_2) are one run, "
            "and others are compared"
        ),
    )
    add(
        "--normalized",
        action="store_true",
        default=None,
        help="you vouch that no constant was dropped from the likelihood or the prior",
    )
    add("--log-posterior", metavar="NAME")
    add("--stored-as", metavar="lp|-lp|-2lp|2lp", help="what that column holds; write --stored-as=-lp")
    add("--parameters", metavar="NAMES", action="append")
    add("--weight", metavar="NAME")
    add("--chain-column", metavar="NAME", help="the column that says which chain a draw is from")
    add("--burn-in", metavar="SHARE", help="the share to cut from each chain (default: chosen)")
    add("--bound", metavar="NAMES=LOW:HIGH", action="append", default=[], help="either end may be empty")
    add(
        "--box-prior",
        action="store_true",
        default=None,
        help="the prior is uniform inside the bounds and was stored as 0: add its volume",
    )
    add(
        "--jacobian", metavar="yes|no", help="whether the log posterior includes the Jacobian of each bounded parameter"
    )
    add("--nested", action="store_true", default=None, help="nested-sampling output, which has no burn-in")


def parser() -> tuple[Parser, set[str]]:
    """The parser, and the names of its commands."""
    top = Parser(
        prog="ashwood",
        usage="ashwood [FILE] | ashwood COMMAND ...",
        description=(
            "Which predictors matter, and which model do the data support? Without a command, opens the window; "
            "FILE is a table, a chain or a session."
        ),
        epilog=STATUS,
    )
    top.add_argument("--version", action="store_true")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", prog="ashwood", parser_class=Parser)
    fit = commands.add_parser("fit", help="Bayesian regression with adaptive shrinkage", epilog=f"{NAMES} {STATUS}")
    fit.add_argument("--response", metavar="NAME", required=True)
    evidence = commands.add_parser("evidence", help="ln Z and Bayes factors, of models or from a chain", epilog=STATUS)
    batch = commands.add_parser(
        "batch", help="fit many responses; resumes if it was interrupted", epilog=f"{NAMES} {STATUS}"
    )
    batch.add_argument("--responses", metavar="NAMES", action="append", required=True)
    for command, own in ((fit, _regression), (batch, _regression), (evidence, _evidence)):
        for part in (own, _running, _reading, _preparing):
            part(command)
    describe = commands.add_parser("describe", help="summarise each column of a table", epilog=NAMES)
    describe.add_argument("table", metavar="TABLE", help=TABLE)
    describe.add_argument("--columns", metavar="NAMES", action="append", default=[], help="default: all")
    describe.add_argument("--by", metavar="NAME", default="", help="for each group of this column")
    _reading(describe)
    _preparing(describe)
    show = commands.add_parser("show", help="print the runs of a session")
    show.add_argument("session", metavar="SESSION")
    show.add_argument("--again", metavar="RUN", help="repeat the run with this id or name, and say whether it agrees")
    report = commands.add_parser("report", help="write a session as one HTML page")
    report.add_argument("session", metavar="SESSION")
    report.add_argument("--output", metavar="FILE.html", required=True)
    share = commands.add_parser("share", help="write a copy of a session without the data, and list what stays in it")
    share.add_argument("session", metavar="SESSION")
    share.add_argument("--output", metavar="FILE.h5", required=True)
    share.add_argument(
        "--hide",
        metavar="NAMES",
        action="append",
        default=[],
        help="columns whose categories are all hidden, as IDs are",
    )
    share.add_argument("--keep-notes", action="store_true", help="keep the notes, and the comments in models")
    plugins = commands.add_parser("plugins", help="list plugins, write a new one, or check them")
    plugins.add_argument("action", nargs="?", choices=("new", "check"))
    plugins.add_argument("name", metavar="NAME", nargs="?", help="the new plugin, or one plugin or method to check")
    for command in (describe, show, share, plugins):
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return top, set(commands.choices)
