"""The options of a run that decide how it measures."""

from dataclasses import dataclass, field

from .effort import Effort

TIMEOUT_S = 60.0


@dataclass(frozen=True)
class Settings:
    effort: Effort = field(default_factory=Effort)
    cpus: list[int] | None = None
    pin: bool = True
    timeout: float = TIMEOUT_S
    check: str = "error"
    profile: bool = False
