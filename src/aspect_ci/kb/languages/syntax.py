"""The part of reading a syntax tree that is the same in every language.

Visiting each node from Python costs several times the parse. So readers walk declarations only,
and find the rest by searching the text and asking the tree what stands at each match.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import ClassVar

from tree_sitter import Node

from aspect_ci.common.text import decode
from aspect_ci.kb.facts import SourceFile, Symbol, dotted

DEEPEST = 24
DOTTED = re.compile(r"[^\W\d][\w$]*(\.[\w$]+)*|\$[\w$.]*")
_CHAIN = re.compile(rb"([\w$\x80-\xff]+)(?:\s{0,80}[?!]?\.[\w$\x80-\xff]+)*")
# A name of several words after a dot, on anything but the object itself.
_MEMBER = re.compile(rb"\.(?<!self\.)(?<!this\.)(?<!super\(\)\.)([A-Za-z][a-z0-9]+[_A-Z]\w+)")
_CALLED = re.compile(rb"\.(?<!self\.)(?<!this\.)(\w+)\(")
_ENVIRONMENT = re.compile(
    rb"""(?:env(?:iron(?:\.get\(|\[)|var=|\[|\()|EnvironmentVariable\()\s*["']([A-Z]\w+)["']"""
    rb"|env\.([A-Z][A-Z\d_]+)\b"
)
_NEXT_NAME = re.compile(rb"\s{0,80}\.(\w+)")
# A blank line, a list, a tag or a field such as `:param x:`, but no role such as :ref:`x`.
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n\s*[@*-]|(?:^|\n\s*):(?![\w:]+:`)")
_SENTENCE = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\bvs)\.(\s|$)")
_SECRET = re.compile(r"secret|passw|token\b|credential|key\b|dsn\b", re.IGNORECASE)
_STRING = re.compile(r"""(["'`])(?:(?!\1).)+\1""")
_HELP = re.compile(
    r"""\b(help_text|verbose_name|description)=(_\()?(("[^"\\]*"|'[^'\\]*') ?)+(?(2)\))"""
    r"""|(?<=\()_\("[^"\\]*"\)"""
)
_LOGIN = re.compile(r"(?<=://)[^/\s:@]*:[^/\s@]+@")
_SPACING = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|([(\[])\s+|\s+([)\]])|\s+""")


class Role(Enum):
    """What an identifier does where it stands."""

    USE = auto()
    TYPE = auto()
    BIND = auto()
    OTHER = auto()


def summary(comment: str) -> str:
    """A comment's first paragraph if that is short, or else its first sentence."""
    paragraph = " ".join(_PARAGRAPH_END.split(comment.strip(), maxsplit=1)[0].split())
    end = _SENTENCE.search(paragraph)
    for text in (paragraph, paragraph[: end.start() + 1] if end else ""):
        if len(text) <= 160 and not re.search(r"^@|:$", text):
            return text
    return ""


def advice(notice: str) -> str:
    """The part of a deprecation notice that says what to use, or else its summary."""
    paragraph = " ".join(re.split(r"\n\s*\n|\n\s*@", notice.strip(), maxsplit=1)[0].split())
    found = re.search(r"\b([Uu]se|[Pp]refer|[Rr]eplaced by|in favou?r of) .*", paragraph)
    return summary(found[0] if found and "not use" not in paragraph else paragraph)


def declaration(name: str, text: str, longest: int = 120) -> str:
    """A field or constant as written, cut to length, without help text or a credential."""
    left, equals, right = text.partition("=")
    if _SECRET.search(name):
        right = _STRING.sub("…", right)
    text = _LOGIN.sub("…@", left + equals + _HELP.sub("…", right))
    return text if len(text) <= longest else text[:longest].rsplit(" ", 1)[0] + " …"


def is_field(node: Node, parent: Node, *names: str) -> bool:
    return any(parent.child_by_field_name(name) == node for name in names)


def parents(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        node = node.parent
        yield node


def child(node: Node | None, *types: str) -> Node | None:
    return next((c for c in node.children if c.type in types), None) if node else None


def items(node: Node | None) -> list[Node]:
    """The named children that are not comments."""
    return [c for c in node.named_children if not c.is_extra] if node else []


class Reader:
    """Fills one `SourceFile` from its tree."""

    SELF: ClassVar[tuple[str, ...]] = ("this",)
    # Whether a method reaches a field by its bare name.
    BARE_FIELDS: ClassVar[bool] = False

    def __init__(self, source: SourceFile, root: Node, code: bytes) -> None:
        self.source = source
        self.root = root
        self.code = code
        # Where the innermost symbol changes, and to which.
        self._starts = [0]
        self._owners = [source.top]
        # Names with a definition that is not deprecated.
        self._current: set[str] = set()

    @staticmethod
    def repair(code: bytes) -> bytes:
        """Code of the same length without the valid syntax that the grammar lacks."""
        return code

    def read(self) -> None:
        raise NotImplementedError

    def role(self, node: Node) -> Role:
        raise NotImplementedError

    def text(self, node: Node | None) -> str:
        return decode(self.code[node.start_byte : node.end_byte]) if node else ""

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def line(self, start: int, end: int) -> str:
        """A stretch of code on one line, without comments."""
        pieces = []
        for node in self.find(rb"#|//|/\*", start, end):
            if "comment" in node.type and node.start_byte >= start:
                pieces.append(self.code[start : node.start_byte])
                start = node.end_byte
        text = decode(b" ".join([*pieces, self.code[start:end]])).strip()
        return self.flatten(text) if "\n" in text else text

    def flatten(self, text: str) -> str:
        return _SPACING.sub(lambda m: m[1] or m[2] or m[3] or " ", text.replace("\\\n", " "))

    def find(self, pattern: bytes, start: int = 0, end: int | None = None) -> Iterator[Node]:
        """The smallest node at the start of each match."""
        for found in re.compile(pattern).finditer(self.code, start, end or len(self.code)):
            if node := self.root.descendant_for_byte_range(found.start(), found.start() + 1):
                yield node

    def comment_above(self, node: Node) -> str:
        """The summary of a definition's doc comment."""
        return summary(self._doc_comment(node))

    def deprecation_above(self, node: Node) -> str | None:
        """The advice of a doc comment's `@deprecated` tag; None if it has no such tag."""
        _, tag, notice = self._doc_comment(node).partition("@deprecated")
        return advice(re.sub(r"(?s)\A\s*@.*", "", notice)) if tag else None

    def _doc_comment(self, node: Node) -> str:
        """The text of a `/** */` or `///` comment, without its markup."""
        lines: list[str] = []
        above = node.prev_sibling
        while above and "comment" in above.type and self.text(above).startswith(("/**", "///")):
            gap = self.code[above.end_byte : node.start_byte]
            if gap.count(b"\n") > 1:
                break
            lines[:0] = self.text(above).removesuffix("*/").splitlines()
            node, above = above, above.prev_sibling
        text = "\n".join(line.strip().lstrip("/*") for line in lines)
        if tagged := re.search(r"<summary>(.*?)</summary>", text, re.DOTALL):
            text = tagged[1]
        text = re.sub(r'\{@\w+ ([^}]*)\}|<\w+ \w+="([^"]*)" ?/>', r"\1\2", text)
        return re.sub(r"</?(p|br|code|c|b|em|i|inheritdoc) ?/?>", "", text)

    def enter(self, symbol: Symbol, node: Node) -> Symbol:
        """Starts a definition; call `leave` after its members. A repeated name is one symbol."""
        symbol = self.source.symbols.setdefault(symbol.name, symbol)
        self._starts.append(node.start_byte)
        self._owners.append(symbol)
        return symbol

    def leave(self, node: Node, outer: Symbol) -> None:
        self._starts.append(node.end_byte)
        self._owners.append(outer)

    def add(self, symbol: Symbol, node: Node, outer: Symbol) -> Symbol:
        symbol = self.enter(symbol, node)
        self.leave(node, outer)
        return symbol

    def owner(self, node: Node) -> Symbol:
        return self._owners[bisect_right(self._starts, node.start_byte) - 1]

    def record_deprecation(self, name: str, advice: str | None) -> None:
        """Call it for each overload. A name is deprecated only if all of them are."""
        if advice is None:
            self._current.add(name)
            self.source.deprecated.pop(name, None)
        elif name not in self._current:
            self.source.deprecated.setdefault(name, advice)

    def record_environment(self) -> None:
        for found in _ENVIRONMENT.finditer(self.code):
            node = self.root.descendant_for_byte_range(found.start(), found.start() + 1)
            if node and "identifier" in node.type:
                self.source.environment_variables.add((found[1] or found[2]).decode())

    def record_raise(self, keyword: Node, error: str) -> None:
        if DOTTED.fullmatch(error) and error.rpartition(".")[2][0].isupper():
            self.owner(keyword).raises += (error,)

    def record_throws(self, creation: str, field: str) -> None:
        """Notes each `throw new X`. `creation` is the node type of `new`, and `field` holds X."""
        for keyword in self.find(rb"new (?<=throw new )"):
            if keyword.parent and keyword.parent.type == creation:
                self.record_raise(keyword, self.field(keyword.parent, field))

    def record_uses(self, wanted: set[str] | None) -> set[str]:
        """Notes the dotted names that each symbol uses; gives the first names used as values.

        A name that a definition binds anywhere counts nowhere in it, so a local variable is never
        taken for the import that it hides.
        """
        if not self.source.test:
            self.source.members = tuple({name.decode() for name in _MEMBER.findall(self.code)})
        self.source.called_methods = frozenset(map(bytes.decode, _CALLED.findall(self.code)))
        heads = None if wanted is None else {name.encode() for name in wanted}
        bound: Counter[tuple[Symbol, str]] = Counter()
        used: set[tuple[Symbol, str, Role]] = set()
        for found in _CHAIN.finditer(self.code):
            if heads is not None and found[1] not in heads:
                continue
            node = self.root.descendant_for_byte_range(*found.span(1))
            if node is None or (role := self.role(node)) is Role.OTHER:
                continue
            if role is Role.BIND:
                bound[self.owner(node), decode(found[1])] += 1
            else:
                chain = decode(found[0].translate(None, b" \t\n?!"))
                used.add((self.owner(node), chain + self._member_after_call(found), role))
        values = {chain.partition(".")[0] for _, chain, role in used if role is Role.USE}
        for owner, chain, role in used:
            head = chain.partition(".")[0]
            if role is Role.TYPE:
                owner.uses.add(chain)
            elif bound[owner, head] > 1 and not self.BARE_FIELDS:
                continue
            elif (typed := self._through_type(owner, chain)) is not None:
                if typed:
                    owner.uses.add(typed)
            elif not bound[owner, head]:
                owner.uses.add(chain)
        return values

    def _member_after_call(self, chain: re.Match[bytes]) -> str:
        """The `.run` of `Service(options).run()`."""
        start, end = chain.span()
        if self.code[end : end + 1] != b"(" or not chain[0].rpartition(b".")[2][:1].isupper():
            return ""
        call = self.root.descendant_for_byte_range(start, end + 1)
        after = _NEXT_NAME.match(self.code, call.end_byte) if call else None
        return "." + after[1].decode() if after else ""

    def _through_type(self, owner: Symbol, chain: str) -> str | None:
        """`Type.member` for `variable.member`; "" if the type is unknown; None if no variable."""
        head, _, rest = chain.partition(".")
        holder = self.source.symbols.get(owner.name.rpartition(".")[0], owner)
        if head in self.SELF:
            if owner.kind != "method" or not rest:
                return ""
            head, _, rest = rest.partition(".")
            if rest and holder.types.get(head):
                return dotted(holder.types[head], rest)
            return dotted(holder.name, head)
        for scope in (owner, holder) if self.BARE_FIELDS else (owner,):
            if head in scope.types and (self.BARE_FIELDS or scope.kind != "class"):
                return dotted(scope.types[head], rest) if rest and scope.types[head] else ""
        member = self.source.symbols.get(dotted(holder.name, head)) if self.BARE_FIELDS else None
        if member and (member.kind == "class" or not rest):
            return dotted(holder.name, chain)
        return None
