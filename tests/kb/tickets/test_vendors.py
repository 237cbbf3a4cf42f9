"""Forms that the help desks' published exports have, each written anew."""

import io
import json
import zipfile
from datetime import datetime
from html import escape

import pytest

from kb.errors import InputError
from kb.tickets import limits, pages, trees
from kb.tickets.dates import read_date
from kb.tickets.markup import plain_text
from kb.tickets.read import parse_queue
from kb.tickets.table import SUBJECTS_ONLY
from kb.tickets.ticket import Comment, Options, Ticket
from kb.tickets.words import is_open, is_pressing, is_resolved
from tests.kb.tickets.support import MISMATCH, OUT_OF_MEMORY, as_csv, as_json_lines, as_xlsx

WHEN = datetime(2025, 10, 30, 15, 7)
TRACE = f'  File "train.py", line 3, in <module>\n{MISMATCH}'


def read(data, **options):
    if not isinstance(data, bytes):
        data = (data if isinstance(data, str) else json.dumps(data)).encode()
    return parse_queue(data, "export", Options(**options))


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize(
    ("header", "date"),
    [
        ("Podsumowanie,Klucz zgłoszenia,Opis,Utworzono,Komentarz", "30/paź/25 3:07 PM"),
        ("요약,이슈 키,설명,만듦,댓글", "30/10월/25 3:07 오후"),
    ],
)
def test_jira_in_polish_and_korean(header, date):
    row = ["No GPU", "HPC-1", MISMATCH, date, f"{date};user-1;Again"]

    (one,) = read(as_csv([header.split(","), row])).tickets

    assert (one.id, one.title, one.description, one.created) == ("HPC-1", "No GPU", MISMATCH, WHEN)
    assert one.comments == (Comment("Again"),)


@pytest.mark.parametrize(
    "text",
    [
        "30/十月/25 3:07 下午",
        "30/10月/25 3:07 午後",
        "2025年10月30日 午後3:07",
        "2025. 10. 30. 오후 3:07",
        "30/окт/25 3:07 PM",
        "30/oct./25 3:07 p. m.",
        "Thu, 30 Oct 2025 08:07:00 -0700",
    ],
)
def test_a_date_in_the_sites_language(text):
    assert read_date(text) == WHEN


def test_a_numbered_month_is_never_taken_for_the_day():
    assert read_date("07/11월/25 12:05 오전") == datetime(2025, 11, 7, 0, 5)
    assert read_date("07/十一月/25 12:05 上午") == datetime(2025, 11, 7, 0, 5)
    assert read_date("07/13월/25 12:05 오전") is None


@pytest.mark.parametrize(
    ("category", "done", "doing"),
    [("Status Category", "Done", "In Progress"), ("Categoría de estado", "Listo", "En curso")],
)
def test_jiras_category_closes_a_status_of_the_teams_own(category, done, doing):
    rows = [["a", "Shipped", done], ["b", "With vendor", doing], ["c", "Rejected", done]]

    found = read(as_csv([["Summary", "Status", category], *rows])).tickets

    assert [one.status for one in found] == ["Shipped", "With vendor", "Rejected"]
    assert [is_open(one) for one in found] == [False, True, False]
    assert [is_resolved(one) for one in found] == [True, False, False]


def test_the_category_counts_in_jiras_json_too():
    statuses = [{"name": "Shipped", "statusCategory": {"key": key}} for key in ("done", "new")]
    issues = [{"key": "A-1", "fields": {"summary": "a", "status": one}} for one in statuses]

    assert [is_open(one) for one in read(issues).tickets] == [False, True]


def test_a_priority_with_its_rank_goes_by_its_word():
    pressing = ["P1-Immediate", "P2-High", "High (P3)", "1 - Urgent", "P1"]
    others = ["P3-Medium", "1 - Low", "Not urgent", "P4", "12", ""]

    assert [p for p in pressing + others if is_pressing(Ticket("A", priority=p))] == pressing


def test_zendesks_count_of_replies_is_no_comment():
    queue = read(as_csv([["Id", "Subject", "Replies"], [1, "No GPU", 3], [2, "Slow", 0]]))

    assert [one.comments for one in queue.tickets] == [(), ()]
    assert queue.notices == (SUBJECTS_ONLY,)


def test_numbers_in_a_later_part_do_not_make_a_count_of_the_comments():
    first = [["Key", "Summary", "Comment", "Votes"], ["A-1", "a", "550", 0], ["A-2", "b", "Hi", 0]]
    second = [["Key", "Summary", "Votes", "Comment"], ["A-3", "c", 1, "Again"]]

    found = read(as_csv(first + second)).tickets

    assert [one.comments[0].text for one in found] == ["550", "Hi", "Again"]


@pytest.mark.parametrize(
    "name", ["Custom field (Error log messages)", "Console output", "Error message [txt]"]
)
def test_a_forms_field_for_the_log_is_read(name):
    (one,) = read(as_csv([["Key", "Description", name], ["A-1", "See log", MISMATCH]])).tickets

    assert one.description == f"See log\n\n{MISMATCH}"


def test_logged_work_is_neither_read_nor_missed():
    work = "Looked at it with the team for most of the morning;30/Oct/25 3:07 PM;support-1;3600"
    queue = read(as_csv([["Key", "Description", "Log Work"], ["A-1", "No GPU", work]]))

    assert (queue.tickets[0].description, queue.notices) == ("No GPU", ())


@pytest.mark.parametrize(
    ("name", "ticket"),
    [
        ("customfield_7", {"fields": {"description": "a", "customfield_7": OUT_OF_MEMORY}}),
        ("custom_field_7", {"body": "a", "custom_fields": [{"id": 7, "value": OUT_OF_MEMORY}]}),
    ],
)
def test_a_nameless_custom_field_is_reported_and_can_be_named(name, ticket):
    named = read([ticket], columns={"details": [name]})

    assert read([ticket]).notices[0].startswith(f"Long text was not read in “{name}”.")
    assert (named.tickets[0].description, named.notices) == (f"a\n\n{OUT_OF_MEMORY}", ())


def test_jiras_reply_can_name_its_custom_fields():
    issue = {"key": "A-1", "fields": {"summary": "a", "customfield_7": {"value": "H100"}}}

    (one,) = read({"names": {"customfield_7": "GPU model"}, "issues": [issue]}).tickets

    assert one.description == "GPU model: H100"


@pytest.mark.parametrize(
    ("around", "notice"),
    [
        ({"startAt": 0, "total": 1200}, "only 1 of 1,200 tickets"),
        ({"count": 2, "next_page": "page=2"}, "only 1 of 2 tickets"),
        ({"nextPageToken": "abc"}, "another page follows"),
        ({"meta": {"has_more": True}}, "another page follows"),
        ({"count": 1, "end_of_stream": False}, "another page follows"),
    ],
)
def test_one_page_of_many_says_so(around, notice):
    (said,) = read({"tickets": [{"id": 1, "description": "a"}], **around}).notices

    assert notice in said


def test_pages_joined_end_to_end_are_whole():
    replies = [
        {"tickets": [{"id": at, "description": "a"}], "count": 2, "next_page": following}
        for at, following in ((1, "page=2"), (2, None))
    ]

    assert read(as_json_lines(replies)).notices == ()


def test_comments_that_jira_left_on_another_page_are_noted():
    fields = {"summary": "a", "comment": {"total": 3, "comments": [{"body": "b"}]}}

    (one,) = read([{"key": "A-1", "fields": fields}]).tickets

    assert one.problems == ("The export holds only 1 of its 3 comments.",)


def test_json_without_descriptions_says_so():
    assert read({"result": [{"number": 1, "short_description": "a"}]}).notices == (SUBJECTS_ONLY,)


def test_servicenow_with_both_kinds_of_value():
    def both(shown, stored=""):
        return {"display_value": shown, "value": stored}

    record = {
        "number": both("INC1", "INC1"),
        "description": both(""),
        "state": both("Closed", "7"),
        "opened_at": both("30/10/2025 08:07:00", "2025-10-30 15:07:00"),
        "comments": both(f"2025-10-30 16:00:00 - user-1 (Additional comments)\n{MISMATCH}"),
        "work_notes": both("2025-10-30 17:00:00 - support-1 (Work notes)\nBad node"),
    }

    (one,) = read({"result": [record]}).tickets

    assert (one.id, one.description, one.status, one.created) == ("INC1", "", "Closed", WHEN)
    assert one.comments == (Comment(MISMATCH, "public"), Comment("Bad node", "internal"))


def test_a_working_copy_on_a_second_sheet_is_pointed_out():
    rows = [["Short description", "Description"], ["No GPU", MISMATCH]]

    assert read(as_xlsx(Page=rows, Copy=rows)).notices == (
        "Tickets were read from several sheets: “Page” (1), “Copy” (1).",
    )


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (
            r"CUBLAS\_STATUS\_ALLOC\_FAILED in nvidia\-smi",
            "CUBLAS_STATUS_ALLOC_FAILED in nvidia-smi",
        ),
        (r"C:\env\torch\_utils.py", r"C:\env\torch\_utils.py"),
        ("[code]<p>a &lt;b&gt;</p><pre>in <module></pre>[/code]", "a <b>\n```\nin <module>\n```"),
        ('See [code]<a href="x">KB1</a>[/code] and <b>', "See KB1 and <b>"),
    ],
)
def test_escapes_and_html_in_a_cell(cell, text):
    assert plain_text(cell) == text


JIRA_XML = f"""<!-- RSS generated by JIRA. To choose fields, add field=key&field=summary -->
<rss version="0.92"><channel><title>Jira</title><issue start="0" end="1" total="4"/>
<item><title>[HPC-1] No GPU</title><key id="1">HPC-1</key><summary>No GPU</summary>
<description>{escape(f"<p>It says:</p><div><pre>{escape(TRACE)}</pre></div>")}</description>
<status>Shipped</status><statusCategory key="done"/><resolution id="-1">Unresolved</resolution>
<reporter accountid="u1">user-1</reporter><created>Thu, 30 Oct 2025 16:07:00 +0100</created>
<comments><comment author="u1">&lt;p&gt;Again&lt;/p&gt;</comment>
<comment author="s1" rolelevel="Staff">Bad node</comment></comments>
<attachments><attachment name="job.log"/></attachments>
<customfields><customfield><customfieldname>GPU model</customfieldname><customfieldvalues>
<customfieldvalue>H100</customfieldvalue></customfieldvalues></customfield></customfields>
</item></channel></rss>"""


@pytest.mark.parametrize("above", ["", "This XML file does not appear to have any style.\n"])
def test_jiras_xml(above):
    queue = read(above + JIRA_XML)

    (one,) = queue.tickets
    assert (one.id, one.title, one.created, one.resolution) == ("HPC-1", "No GPU", WHEN, "")
    assert one.description == f"It says:\n```\n{TRACE}\n```\n\nGPU model: H100"
    assert one.comments == (
        Comment("Again", "public", True),
        Comment("Bad node", "internal", False),
    )
    assert [attachment.name for attachment in one.attachments] == ["job.log"]
    assert is_resolved(one)
    assert queue.notices == ("The export holds only 1 of 4 tickets.",)


def test_servicenows_xml_gives_each_record_its_journal_and_files():
    def entry(kind, hour, text):
        return (
            f"<sys_journal_field><element>{kind}</element><element_id>b</element_id><value>{text}"
            f"</value><sys_created_on>2025-10-30 {hour}:00:00</sys_created_on></sys_journal_field>"
        )

    first, second = read(
        '<?xml version="1.0" encoding="UTF-8"?><unload>'
        f"<incident><number>INC1</number><description><![CDATA[{TRACE}]]></description>"
        '<cmdb_ci display_value="node-12">0f3a</cmdb_ci><sys_id>a</sys_id></incident>'
        "<incident><number>INC2</number><comments/><sys_id>b</sys_id></incident>"
        f"{entry('comments', 17, 'Again')}{entry('work_notes', 16, 'Bad node')}"
        "<sys_attachment><file_name>job.log</file_name><table_sys_id>b</table_sys_id>"
        "</sys_attachment><sys_attachment_doc><data>H4sI</data></sys_attachment_doc></unload>"
    ).tickets

    assert (first.description, first.host, first.comments) == (TRACE, "node-12", ())
    assert second.comments == (Comment("Bad node", "internal"), Comment("Again", "public"))
    assert [attachment.name for attachment in second.attachments] == ["job.log"]


JIRA_PAGE = """<html><body><table><tr><td>Showing 2 issues</td></tr></table>
<table id="issuetable"><thead><tr><th> Key </th><th> Description </th><th> Created </th></tr>
</thead><tbody><tr><td><a href="/browse/HPC-1">HPC-1</a></td>
<td>  It can&#39;t start:<br/>
  in &lt;module&gt;</td><td> 30/Oct/25 3:07 PM </td></tr>
<tr><td>HPC-2</td><td><table><tr><th>GPU</th><td>H100</td></tr></table></td><td>&nbsp;</td></tr>
</tbody></table><table><tr><td>Generated at noon</td></tr></table></body></html>"""


def test_jiras_html_list():
    queue = read(JIRA_PAGE)

    assert [(one.id, one.description, one.created) for one in queue.tickets] == [
        ("HPC-1", "It can't start:\nin <module>", WHEN),
        ("HPC-2", "GPU H100", None),
    ]
    assert queue.notices == ()


def test_an_export_is_read_from_its_zip():
    lines = as_json_lines([{"id": 17, "description": MISMATCH}])

    (one,) = read(zipped({"export.json": lines, "__MACOSX/._export.json": "x"})).tickets

    assert (one.id, one.description) == ("17", MISMATCH)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (JIRA_XML[:-30], r"XML is damaged .*line 12"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><unload><a>&e;</a></unload>', "undefined entity"),
        (JIRA_PAGE[:330], "cut short"),
        ("<html><table><tr><td>Status:</td><td>Priority:</td></tr></table>", "no table of tickets"),
        (zipped({"a.csv": "Summary\na", "b.csv": "Summary\nb"}), "Unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_cannot_be_read_whole_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("module", "limit", "data"),
    [
        (limits, "MOST_BYTES", zipped({"a.csv": "Summary\n" + "a\n" * 99})),
        (trees, "MOST_TAGS", JIRA_XML),
        (pages, "MOST_TAGS", JIRA_PAGE),
    ],
    ids=["zip", "xml", "html"],
)
def test_the_limits_hold_for_these_forms(monkeypatch, module, limit, data):
    monkeypatch.setattr(module, limit, 20)

    with pytest.raises(InputError, match="Export fewer tickets"):
        read(data)
