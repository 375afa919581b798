"""The grammar of model text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ashwood.api import InputError

MOST_CHARACTERS = 20_000
MOST_NESTING = 40
MOST_DEPTH = 200  # A long sum is deep too.

TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|\#[^\n]*|\ufeff)
      | (?P<newline>\n)
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d]\w*)
      | (?P<quoted>`[^`\n]+`)
      | (?P<text>"[^"\n]*"|'[^'\n]*')
      | (?P<symbol>\*\*|\+=|<=|>=|==|!=|&&?|\|\|?|[-+*/^~=<>()\[\],:!])""",
    re.VERBOSE,
)
TYPOGRAPHY = str.maketrans("−–×·∼˜“”‘’", "--**~~\"\"''")  # As pasted from a paper.
NOT_BINDING, COMPARISON_BINDING, SIGN_BINDING = 3, 4, 7
BINDING = {"or": 1, "and": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8, "**": 8}
BINDING |= dict.fromkeys(("<", ">", "<=", ">=", "==", "!="), COMPARISON_BINDING)
IN_WORDS = {"&": "and", "&&": "and", "|": "or", "||": "or"}  # As R and pandas write them.


class Place(NamedTuple):
    line: int
    column: int


class ModelError(InputError):
    def __init__(self, place: Place, reason: str) -> None:
        super().__init__(place, reason)
        self.place, self.reason = place, reason

    def __str__(self) -> str:
        return f"Line {self.place.line}, column {self.place.column}: {self.reason}"


class Token(NamedTuple):
    kind: str
    text: str
    place: Place


@dataclass(frozen=True)
class Node:
    """An expression. An index has two children; a slice has three, of which the last two may be blank."""

    kind: Literal["number", "name", "quoted", "text", "operator", "call", "index", "slice", "blank"]
    text: str
    place: Place
    children: tuple[Node, ...] = ()
    keywords: tuple[str, ...] = ()  # The names of a call's last arguments.
    depth: int = 1

    def names(self) -> Iterator[Node]:
        if self.kind in ("name", "quoted"):
            yield self
        for child in self.children:
            yield from child.names()


class Statement(NamedTuple):
    sign: str  # "~", "=" or "+="
    target: Node
    size: Node | None
    value: Node


def _tokens(text: str) -> Iterator[Token]:
    plain, position, line, line_start, open_brackets = text.translate(TYPOGRAPHY), 0, 1, 0, 0
    while position < len(text):
        place, match = Place(line, position - line_start + 1), TOKEN.match(plain, position)
        if match is None or match.lastgroup is None:
            hint = " Put a column name with such characters between backticks." if text[position] in "._%$'\"" else ""
            raise ModelError(place, f"{text[position]!r} has no meaning here.{hint}")
        kind, word, position = match.lastgroup, match.group(), match.end()
        open_brackets += (word in ("(", "[")) - (word in (")", "]"))
        if kind == "newline":
            line, line_start = line + 1, position
        if kind in ("quoted", "text"):
            yield Token(kind, text[match.start() + 1 : position - 1], place)
        elif kind != "space" and not (kind == "newline" and open_brackets > 0):
            yield Token(kind, IN_WORDS.get(word, word), place)
    yield Token("end", "", Place(line, position - line_start + 1))


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens, self._at, self._nesting = list(_tokens(text)), 0, 0

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _take(self) -> Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _sees(self, *symbols: str) -> bool:
        return self._next.kind == "symbol" and self._next.text in symbols

    def _binding(self) -> int:
        """Of the operator that comes next. Only here are `and` and `or` special, so they remain free as names."""
        return BINDING.get(self._next.text, 0) if self._next.kind in ("symbol", "name") else 0

    def _sees_not(self) -> bool:
        if self._next.kind != "name" or self._next.text != "not":
            return self._sees("!")
        following = self._tokens[self._at + 1]
        return following.kind in ("name", "quoted", "number") or following.text == "("

    def _unexpected(self, wanted: str) -> ModelError:
        found = {"newline": "the end of the line", "end": "the end of the text"}.get(self._next.kind)
        return ModelError(self._next.place, f"Expected {wanted}, but found {found or repr(self._next.text)}.")

    def _close(self, opening: Token) -> None:
        symbol = ")" if opening.text == "(" else "]"
        if not self._sees(symbol):
            if self._next.place.line > opening.place.line or self._next.kind == "end":
                raise ModelError(opening.place, f"This {opening.text!r} is never closed.")
            raise self._unexpected(repr(symbol))
        self._take()

    def _node(
        self,
        kind: Literal["operator", "call", "index", "slice"],
        token: Token,
        *children: Node,
        named: tuple[str, ...] = (),
    ) -> Node:
        depth = 1 + max((child.depth for child in children), default=0)
        if depth > MOST_DEPTH:
            raise ModelError(
                token.place, f"An expression may chain {MOST_DEPTH} operations at most. Name a part of it."
            )
        return Node(kind, token.text, token.place, children, named, depth)

    def _name(self, wanted: str) -> Node:
        if self._next.kind not in ("name", "quoted"):
            raise self._unexpected(wanted)
        token = self._take()
        return Node("name" if token.kind == "name" else "quoted", token.text, token.place)

    def statements(self) -> Iterator[Statement]:
        while self._next.kind != "end":
            if self._next.kind == "newline":
                self._take()
                continue
            target, size = self._name("a name at the start of the line"), None
            if self._sees("["):
                opening, size = self._take(), self._expression()
                self._close(opening)
            if not self._sees("~", "=", "+="):
                raise self._unexpected("'~', '=' or '+=' after the name")
            yield Statement(self._take().text, target, size, self._expression())
            if self._next.kind not in ("newline", "end"):
                raise self._unexpected("an operator such as '*', or the end of the line")

    def whole_expression(self) -> Node:
        node = self._expression()
        if self._sees("="):
            raise ModelError(self._next.place, "Write == to compare.")
        if self._next.kind != "end":
            raise self._unexpected("an operator such as '*', or the end")
        return node

    def _expression(self, above: int = 0) -> Node:
        self._nesting += 1
        if self._nesting > MOST_NESTING:
            raise ModelError(self._next.place, f"Expressions may nest {MOST_NESTING} deep at most.")
        if self._sees("-", "+"):
            left = self._node("operator", self._take(), self._expression(SIGN_BINDING))
        elif self._sees_not():
            left = self._node("operator", self._take()._replace(text="not"), self._expression(NOT_BINDING))
        else:
            left = self._indexed(self._atom())
        compared = False
        while (binding := self._binding()) > above:
            if binding == COMPARISON_BINDING and compared:
                raise ModelError(self._next.place, "Write a < x < b as a < x and x < b.")
            compared = binding == COMPARISON_BINDING
            left = self._node("operator", self._take(), left, self._expression(min(binding, SIGN_BINDING)))
        self._nesting -= 1
        return left

    def _atom(self) -> Node:
        if self._next.kind in ("number", "text"):
            token = self._take()
            return Node("number" if token.kind == "number" else "text", token.text, token.place)
        if self._sees("("):
            opening, inner = self._take(), self._expression()
            self._close(opening)
            return inner
        token, name = self._next, self._name("a number, a name or '('")
        return self._call(token) if name.kind == "name" and self._sees("(") else name

    def _call(self, name: Token) -> Node:
        opening, arguments, named = self._take(), [], []
        while not self._sees(")") and self._next.kind != "end":
            if self._next.kind == "name" and self._tokens[self._at + 1].text == "=":
                named.append(self._take().text)
                self._take()
            elif named:
                raise ModelError(self._next.place, "After a named argument, the others need names too.")
            arguments.append(self._expression())
            if not self._sees(","):
                break
            self._take()
        self._close(opening)
        return self._node("call", name, *arguments, named=tuple(named))

    def _indexed(self, base: Node) -> Node:
        while self._sees("["):
            opening = self._take()
            blank = Node("blank", "", opening.place)
            first = blank if self._sees(":") else self._expression()
            if self._sees(":"):
                self._take()
                base = self._node("slice", opening, base, first, blank if self._sees("]") else self._expression())
            else:
                base = self._node("index", opening, base, first)
            self._close(opening)
        return base


def _parser(text: str) -> _Parser:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"The model has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}.")
    return _Parser(text.replace("\r\n", "\n").replace("\r", "\n"))


def parse(text: str) -> list[Statement]:
    return list(_parser(text).statements())


def parse_expression(text: str) -> Node:
    return _parser(text.rstrip()).whole_expression()


def quoted(name: str) -> str:
    """A column's name as model text."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) and name not in ("pi", "inf", "loglik") else f"`{name}`"
