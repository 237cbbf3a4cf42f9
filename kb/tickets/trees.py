"""Jira's and ServiceNow's XML exports, as the objects that their APIs would give."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from kb.errors import InputError
from kb.tickets.limits import MOST_TAGS, SPLIT_IT
from kb.tickets.objects import part_of
from kb.tickets.pages import html_text

_JIRA_FIELDS = ("key", "summary", "created", "priority")
_JOURNAL, _ATTACHMENT = "sys_journal_field", "sys_attachment"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def xml_objects(text: str, start: int, notices: list[str]) -> list[dict[str, Any]]:
    """`start` is the root's place. What stands before it is not parsed, so no entity is defined."""
    if text.count("<") > MOST_TAGS:
        raise InputError(f"It has over {MOST_TAGS:,} tags. {SPLIT_IT}")
    # A pasted log brings colour codes, which XML forbids.
    document = "\n" * text.count("\n", 0, start) + _CONTROL.sub("", text[start:])
    try:
        root = ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        raise InputError(f"The XML is damaged ({error}). Export it again.") from error
    if root.tag != "rss":
        return list(_records(root))
    issues = [_issue(item) for item in root.iterfind("channel/item")]
    if (page := root.find("channel/issue")) is not None and page.get("total", "").isdecimal():
        notices += part_of(len(issues), int(page.attrib["total"][:12]))
    return issues


def _issue(item: Element) -> dict[str, Any]:
    issue: dict[str, Any] = {name: item.findtext(name) for name in _JIRA_FIELDS}
    issue["summary"] = issue["summary"] or item.findtext("title")
    issue |= {name: html_text(item.findtext(name, "")) for name in ("description", "environment")}
    for one in item.iterfind("reporter"):
        issue["reporter"] = one.get("accountid") or one.get("username") or one.text
    for one in item.iterfind("resolution"):
        issue["resolution"] = "" if one.get("id") == "-1" else one.text
    category = next((one.attrib for one in item.iterfind("statusCategory")), {})
    issue["status"] = {"name": item.findtext("status", ""), "statusCategory": category}
    issue["comments"] = [
        {
            "body": html_text(one.text or ""),
            "author": one.get("author"),
            "visibility": one.get("rolelevel") or one.get("grouplevel") or one.get("level"),
        }
        for one in item.iterfind("comments/comment")
    ]
    issue["attachments"] = [one.get("name") for one in item.iterfind("attachments/attachment")]
    for field in item.iterfind("customfields/customfield"):
        values = field.iterfind("customfieldvalues/customfieldvalue")
        if text := "\n".join(html_text(value.text or "") for value in values):
            issue[f"Custom field ({field.findtext('customfieldname')})"] = text
    return issue


def _records(root: Element) -> Iterator[dict[str, Any]]:
    """Journal entries and attachments are records of their own, which point at their ticket."""
    entries: dict[str, list[Element]] = {}
    for one in sorted(root.iterfind(_JOURNAL), key=lambda one: one.findtext("sys_created_on", "")):
        entries.setdefault(one.findtext("element_id", ""), []).append(one)
    files: dict[str, list[str]] = {}
    for one in root.iterfind(_ATTACHMENT):
        files.setdefault(one.findtext("table_sys_id", ""), []).append(one.findtext("file_name", ""))
    for element in (one for one in root if not one.tag.startswith("sys_")):
        record: dict[str, Any] = {f.tag: f.get("display_value") or f.text for f in element}
        if attached := files.get(record.get("sys_id") or ""):
            record["attachments"] = attached
        if journal := entries.get(record.get("sys_id") or ""):
            record["comments"] = [
                {"body": one.findtext("value"), "public": one.findtext("element") == "comments"}
                for one in journal
            ]
        yield record
