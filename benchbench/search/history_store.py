"""The races that a history has run so far, which lie in its folder."""

import io
import json
from dataclasses import dataclass, field

from ..common.writing import Folder
from ..results import parquet, store
from ..results.recording import Recording


@dataclass
class HistoryStore:
    """`key` stands for the work. A change to the scenario's cases starts another set of races."""

    folder: Folder
    key: str
    anchor: str | None = None  # the commit that every other is raced against
    skipped: dict[str, str] = field(default_factory=dict)  # commits, with why they cannot be run
    races: list[Recording] = field(default_factory=list)

    @classmethod
    def open(cls, folder: Folder, key: str) -> "HistoryStore":
        state = folder.path / "races" / key / "state.json"
        if not state.exists():
            return cls(folder, key)
        races = [store.read(path) for path in sorted(state.parent.glob("*.parquet"))]
        return cls(folder, key, **json.loads(state.read_text("utf-8")), races=races)

    def save(self) -> None:
        state = json.dumps({"anchor": self.anchor, "skipped": self.skipped}, indent=1)
        self.folder.write(f"races/{self.key}/state.json", state.encode())

    def add(self, recording: Recording) -> None:
        parquet.write(recording, buffer := io.BytesIO())
        self.races.append(recording)
        stamp = "".join(filter(str.isdigit, recording.metadata.created))[:17]
        self.folder.write(f"races/{self.key}/{stamp}.parquet", buffer.getvalue())
