"""From a runtime spec to a paused process that can load a case."""
