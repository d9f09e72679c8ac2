"""Stores the races that a history has run so far, which lie in its folder."""

import io
import json
from dataclasses import dataclass, field

from ...common import hiding
from ...common.writing import Folder
from ...results import parquet, store
from ...results.recording import Recording


@dataclass
class HistoryStore:
    """The kept races of one piece of work. A commit that failed leaves no mark, so it is tried again."""

    folder: Folder
    key: str  # a hash of the work's public description
    private: str  # a token for its whole description
    anchor: str | None = None  # the commit that every other is raced against
    races: list[Recording] = field(default_factory=list)

    @classmethod
    def open(cls, folder: Folder, key: str, private: str) -> "HistoryStore":
        """Read the kept races. Those of work that differs in a private value are removed."""
        path = folder.path / "races" / key / "state.json"
        if not path.exists():
            return cls(folder, key, private)
        state = json.loads(path.read_text("utf-8"))
        if not hiding.may_be_equal(state["private"], private):
            folder.remove(folder.matching([f"races/{key}/*.parquet", f"races/{key}/state.json"]))
            return cls(folder, key, private)
        races = [store.read(race) for race in sorted(path.parent.glob("*.parquet"))]
        return cls(folder, key, private, state["anchor"], races)

    def add(self, recording: Recording) -> None:
        parquet.write(recording, buffer := io.BytesIO())
        self.races.append(recording)
        state = json.dumps({"anchor": self.anchor, "private": self.private}, indent=1)
        self.folder.write(f"races/{self.key}/state.json", state.encode())
        stamp = "".join(filter(str.isdigit, recording.metadata.created))[:17]
        self.folder.write(f"races/{self.key}/{stamp}.parquet", buffer.getvalue())
