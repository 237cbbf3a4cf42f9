import sqlite3
from contextlib import closing
from dataclasses import replace

from kb.knowledge import KnowledgeBase
from tests.kb.store.support import EVERYONE, entry, url

TERMS = dict.fromkeys(["cudnn", "handle", "allocate", "nccl", "timeout"], 1.0)


def matching(knowledge, term, scope=EVERYONE):
    ids = knowledge.store.matching_any({term: 1.0}, scope, 10)
    chunks = knowledge.store.chunks(ids)
    assert len(chunks) == len(ids)
    return {chunk.key for chunk in chunks}


def test_the_order_is_that_of_one_query_for_all_the_terms(starter_knowledge):
    sql = (
        "SELECT t.rowid FROM chunk_terms t JOIN chunks c ON c.id = t.rowid JOIN entries e ON e.id = entry_id"
        " WHERE chunk_terms MATCH ? AND family = coalesce(?, family) ORDER BY bm25(chunk_terms), t.rowid LIMIT 15"
    )
    with closing(sqlite3.connect(starter_knowledge.settings.home / "knowledge.sqlite")) as plain:
        for family in (None, "memory-preallocation", "nccl-network", None):
            expected = [id_ for (id_,) in plain.execute(sql, (" OR ".join(TERMS), family))]
            scope = replace(EVERYONE, family=family)

            assert len(expected) > 5
            assert starter_knowledge.store.matching_any(TERMS, scope, 15) == expected


def test_what_another_process_writes_is_seen_at_once(knowledge, home):
    knowledge.add([entry(1, "zebra one"), entry(2, "zebra two")])
    assert matching(knowledge, "zebra") == {url(1), url(2)}

    with KnowledgeBase.open(home, starters=False) as other:
        other.forget(url(1))
        assert matching(knowledge, "zebra") == {url(2)}
        other.add([entry(2, "zebra two", audience="private:a")])
        assert matching(knowledge, "zebra") == set()
        other.add([entry(3, "zebra three")])
        assert matching(knowledge, "zebra") == {url(3)}


def test_one_askers_matches_are_not_given_to_another(knowledge):
    knowledge.add([entry(1, "zebra", audience="private:a"), entry(2, "zebra")])

    assert matching(knowledge, "zebra", replace(EVERYONE, audiences=("private:a",))) == {url(1)}
    assert matching(knowledge, "zebra") == {url(2)}
    assert matching(knowledge, "zebra", replace(EVERYONE, family="hardware-fault")) == set()
