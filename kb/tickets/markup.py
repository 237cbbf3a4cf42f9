"""Jira's wiki markup and ServiceNow's [code] tags, as plain text with Markdown fences."""

import re

from kb.screened import Screened

_BLOCK = re.compile(r"(?<![{\\])\{(code|noformat)(?::[^{}\n]{0,200})?\}")
_DECORATION = Screened(
    r"\{(?:quote|color|panel)(?::[^{}\n]{0,200})?\}|\{[*_+-]\}|^(?:h[1-6]|bq)\. "
    r"|\[~[\w:.@-]{1,100}\]|\[\^[^\]\n]{1,200}\]"
    r"|![^!\s][^!\n|]{0,200}\.(?:png|jpe?g|gif)(?:\|[^!\n]{0,100})?!",
    re.MULTILINE,
)
_MONOSPACE = re.compile(r"\{\{(?!function_node|node )([^{}\n]{1,2000})\}\}")  # not TensorFlow's
_LINK = re.compile(r"\[([^\[\]|\n]{1,300})\|https?://[^\[\]\s]{1,2000}\]")
_ESCAPED = re.compile(r"\\([\[\]{}*|!])")
_SERVICENOW_CODE = re.compile(r"\[/?code\]")
_BREAK = re.compile(r"<br ?/?>")


def plain_text(cell: str) -> str:
    """What stands in a code block is kept exactly."""
    text = re.sub(r"\r{1,9}\n", "\n", cell)
    if "[/code]" in text:
        text = _BREAK.sub("\n", _SERVICENOW_CODE.sub("", text))
    pieces: list[str] = []
    start, opened = 0, ""
    for tag in _BLOCK.finditer(text):
        if opened in ("", tag[1]):
            pieces.append(_piece(text[start : tag.start()], is_code=bool(opened)))
            start, opened = tag.end(), "" if opened else tag[1]
    pieces.append(_piece(text[start:], is_code=bool(opened)))
    return "\n".join(filter(None, pieces))


def _piece(text: str, is_code: bool) -> str:
    if is_code:
        return "\n".join(("```", text.strip("\n"), "```"))
    text = _LINK.sub(r"\1", _MONOSPACE.sub(r"\1", _DECORATION.sub("", text)))
    return _ESCAPED.sub(r"\1", text).strip("\n")
