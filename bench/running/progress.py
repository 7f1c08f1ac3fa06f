"""What a run tells whoever is watching. Calls may come from several threads."""

from typing import Protocol


class Progress(Protocol):
    def update(self, task: str, done: float, detail: str = "") -> None:
        """`done` goes from 0 to 1, roughly in step with time."""

    def warn(self, message: str) -> None: ...


class _Silent:
    def update(self, task: str, done: float, detail: str = "") -> None:
        pass

    def warn(self, message: str) -> None:
        pass


SILENT: Progress = _Silent()
