"""Network mounts that keep their locks to one machine. SQLite cannot tell, and trusts them."""

import os
import re
from pathlib import Path

MOUNTS = Path("/proc/self/mounts")
_LOCAL_LOCKS = ("nolock", "local_lock=all", "local_lock=posix", "localflock")
_ESCAPED = re.compile(rb"\\([0-3][0-7]{2})")


def lock_warning(folder: Path) -> str | None:
    try:
        rows = [line.split() for line in MOUNTS.read_bytes().splitlines()]
        place = folder.resolve()
    except (OSError, RuntimeError):
        return None
    # Of two mounts on one folder, the later hides the earlier.
    options = {_path(row[1]): os.fsdecode(row[3]).split(",") for row in rows if len(row) > 3}
    own = next((options[above] for above in (place, *place.parents) if above in options), [])
    if option := next((option for option in _LOCAL_LOCKS if option in own), None):
        return (
            f"{folder} is mounted with {option}, so two machines that write there at once can "
            "damage the knowledge base. Give each its own GPUQA_HOME, or use PostgreSQL."
        )
    return None


def _path(written: bytes) -> Path:
    return Path(os.fsdecode(_ESCAPED.sub(lambda code: bytes([int(code[1], 8)]), written)))
