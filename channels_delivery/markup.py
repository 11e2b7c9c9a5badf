"""Markdown in each service's dialect. What looks like HTML or a mention is text, and stays text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

_SERVICE_TAG = re.compile(
    r"<(?=[@!#]|\s{0,9}/?(?:at|a|font|img|link|person|text_tag|number_tag|local_datetime)\b|qqbot-)",
    re.IGNORECASE,
)
_EVERYONE = re.compile(
    r"(?<![A-Za-z0-9])@(?=(?:everyone|here|all|channel|room)\b|所有人|全体成员|_all)", re.I
)
_IMAGE = re.compile(r"(?<!!)!+(?=\[[^\]]{0,500}\]\()")
_DEEPEST = 30
_WEB_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)


def defused(markdown: str) -> str:
    """For services that read Markdown themselves. Images become links, so that nothing is fetched unasked.

    Code is not spared: a service may disagree about where a code block ends.
    """
    text = _IMAGE.sub("", markdown)
    # An image with an odd label or a reference looks like code, but needs an address somewhere after it.
    end = max(text.rfind("]("), text.rfind("]:"), 0)
    text = text[:end].replace("![", "！[") + text[end:]
    return _EVERYONE.sub("＠", _SERVICE_TAG.sub("＜", text))


def as_html(markdown: str) -> str:
    """Empty if it would not hold all of the text."""
    return _parser().renderer.render(_tokens(markdown), _parser().options, {})


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Each unclosed bracket costs as much as the parser may nest.
    parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": _DEEPEST + 2})
    # A reference's definition may be in another part, and would vanish from its own.
    return parser.disable(["reference", "image"])


def _tokens(markdown: str) -> list["Token"]:
    """Nothing for text nested so deep that the parser would drop some, or the writer run out of stack."""
    tokens = _parser().parse(markdown)
    is_deep = any(inner.level > _DEEPEST for token in tokens for inner in (token, *(token.children or ())))
    return [] if is_deep else tokens


@dataclass(frozen=True)
class Dialect:
    """Each form is a format string. `link` takes `url` and `label`; the others take their content."""

    escape: Callable[[str], str]
    strong: str
    em: str
    s: str
    code: str
    block: str
    link: str
    quote: Callable[[str], str] = lambda text: "> " + text.replace("\n", "\n> ")

    def render(self, markdown: str) -> str:
        from markdown_it.tree import SyntaxTreeNode

        text = _Writer(self, re.split(r"\r\n?|\n", markdown)).blocks(SyntaxTreeNode(_tokens(markdown)))
        return text if text.strip() else self.escape(markdown)


@dataclass
class _Writer:
    dialect: Dialect
    lines: list[str]

    def blocks(self, node: "SyntaxTreeNode", gap: str = "\n\n") -> str:
        return gap.join(self._block(child) for child in node.children)

    def _block(self, node: "SyntaxTreeNode") -> str:
        dialect = self.dialect
        match node.type:
            case "heading":
                return self._styled(node.children[0], "strong", frozenset())
            case "fence" | "code_block":
                return dialect.block.format(dialect.escape(node.content.rstrip("\n") or " "))
            case "table":
                # None of these services has tables, but columns line up in a code block.
                return dialect.block.format(dialect.escape("\n".join(self.lines[slice(*node.map or (0,))])))
            case "hr":
                return "———"
            case "blockquote":
                return (
                    self.blocks(node) if _is_inside(node, "blockquote") else dialect.quote(self.blocks(node))
                )
            case "bullet_list" | "ordered_list":
                return self.blocks(node, "\n")
            case "list_item":
                depth = sum(above.type == "list_item" for above in _ancestors(node))
                marker = node.info + node.markup if node.info else "•"
                return f"{'    ' * depth}{marker} " + self.blocks(node, "\n")
        return self._inline(node, frozenset())

    def _inline(self, node: "SyntaxTreeNode", styles: frozenset[str]) -> str:
        match node.type:
            case "text" if node.content.endswith("!") and getattr(node.next_sibling, "type", "") == "link":
                # With images off, an image is read as an exclamation mark and a link.
                return self.dialect.escape(node.content.removesuffix("!"))
            case "text":
                return self.dialect.escape(node.content)
            case "softbreak" | "hardbreak":
                return "\n"
            case "code_inline":
                return self.dialect.code.format(self.dialect.escape(node.content))
            case "strong" | "em" if _is_not_emphasis(node):
                return node.markup + self._spans(node, styles) + node.markup
            case "strong" | "em" | "s":
                return self._styled(node, node.type, styles)
            case "link":
                label, url = self._spans(node, styles), self.dialect.escape(str(node.attrs["href"]))
                if node.markup == "autolink" or label in ("", url):
                    return label or url
                # Other schemes are how Slack and Telegram write mentions.
                form = self.dialect.link if _WEB_ADDRESS.match(url) else "{label} ({url})"
                return form.format(label=label, url=url)
        return self._spans(node, styles)

    def _styled(self, node: "SyntaxTreeNode", style: str, styles: frozenset[str]) -> str:
        text = self._spans(node, styles | {style})
        return text if style in styles or not text else getattr(self.dialect, style).format(text)

    def _spans(self, node: "SyntaxTreeNode", styles: frozenset[str]) -> str:
        return "".join(self._inline(child, styles) for child in node.children)


def _is_not_emphasis(node: "SyntaxTreeNode") -> bool:
    """Markdown would take the marks out of __init__.py, 2*3*4 and /srv/*/logs/*/."""
    before = node.previous_sibling
    last = before.content[-1:] if before and before.type == "text" else ""
    return node.markup == "__" or (node.markup == "*" and last.isascii() and (last.isalnum() or last == "/"))


def _ancestors(node: "SyntaxTreeNode") -> list["SyntaxTreeNode"]:
    return [node.parent, *_ancestors(node.parent)] if node.parent else []


def _is_inside(node: "SyntaxTreeNode", kind: str) -> bool:
    return any(above.type == kind for above in _ancestors(node))
