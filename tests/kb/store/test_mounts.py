import pytest

from kb.knowledge import KnowledgeBase
from kb.store import mounts
from tests.kb.store.support import OOM, entry, found

ROOT = "/dev/sda1 / ext4 rw,relatime 0 0\n"


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def write(*rows):
        lines = (f"server:/ {place} {kind} rw,{options} 0 0\n" for place, kind, options in rows)
        (tmp_path / "mounts").write_text(ROOT + "".join(lines))

    monkeypatch.setattr(mounts, "MOUNTS", tmp_path / "mounts")
    return write


@pytest.mark.parametrize(
    ("kind", "options", "named"),
    [
        ("nfs", "vers=3,hard,nolock,local_lock=all", "nolock"),
        ("nfs4", "vers=4.2,local_lock=posix", "local_lock=posix"),
        ("lustre", "localflock,lazystatfs", "localflock"),
        ("nfs4", "vers=4.2,local_lock=none", None),
    ],
)
def test_a_writer_is_told_of_locks_that_other_machines_do_not_see(
    mount, home, kind, options, named
):
    mount((home.parent, kind, options))

    with KnowledgeBase.open(starters=False) as knowledge:
        knowledge.add([entry("oom", OOM)])
        assert found(knowledge, OOM) == ["oom"]
        assert [f"mounted with {named}," in notice for notice in knowledge.notices] == [
            True
        ] * bool(named)
    with KnowledgeBase.open(starters=False) as reader:
        assert (found(reader, OOM), reader.notices) == (["oom"], ())


def test_the_nearest_mount_counts_whatever_its_name(mount, tmp_path):
    mount(
        (rf"{tmp_path}/my\040lab", "nfs", "nolock"),
        (rf"{tmp_path}/my\040lab/disk", "xfs", "noatime"),
    )

    assert "nolock" in mounts.lock_warning(tmp_path / "my lab" / "gpuqa")
    assert mounts.lock_warning(tmp_path / "my lab" / "disk" / "gpuqa") is None
    assert mounts.lock_warning(tmp_path / "my labs") is None
