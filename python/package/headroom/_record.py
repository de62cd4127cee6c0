"""A Record is what every measurement returns."""

import html
import json
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from headroom import _native

Path = str | os.PathLike[str]


class Finding(NamedTuple):
    """A finding says what is in the way, and what to do about it."""

    id: str
    severity: str
    message: str
    evidence: str
    advice: str
    time_share: float | None


def _child_of(parent: Any, step: str) -> Any:
    if isinstance(parent, dict):
        return parent[step]
    for index, entry in enumerate(parent if isinstance(parent, list) else ()):
        if step == str(index) or (isinstance(entry, dict) and entry.get("name") == step):
            return entry
    raise KeyError(step)


class Record(Mapping[str, Any]):
    """Holds a result.json. It prints as the command's summary, and a notebook shows its report.

    Keys are those of docs/reference/record.md: `record["timing"]["p50_ms"]`, or in one step
    `record["timing.p50_ms"]`. What could not be measured is None.
    """

    def __init__(self, native: object) -> None:
        """Use `load` or `parse` to read a Record."""
        self._native = native

    @classmethod
    def load(cls, path: Path) -> "Record":
        """Reads a result.json, or the folder that holds one."""
        return cls(_native.load_record(os.fsencode(path)))

    @classmethod
    def parse(cls, text: str) -> "Record":
        """Reads what `json` returns."""
        return cls(_native.parse_record(text.encode()))

    def json(self) -> str:
        return _native.record_json(self._native)

    def html(self) -> str:
        """Returns the report as a page that needs no other file."""
        return _native.record_html(self._native)

    def save(self, folder: Path) -> None:
        """Writes result.json, report.html and report.md, and keeps earlier ones."""
        _native.save_record(self._native, os.fsencode(folder))

    @property
    def findings(self) -> list[Finding]:
        return [Finding(*map(one.get, Finding._fields)) for one in self.get("findings") or ()]

    @property
    def model_path(self) -> str | None:
        """The file that the last optimizer made of the main graph, if there was one."""
        steps = [
            step
            for step in self.get("optimization") or ()
            if step.get("graph") in ("main", "", None)
        ]
        return str(steps[-1]["path"]) if steps else None

    @cached_property
    def _content(self) -> dict[str, Any]:
        return dict(json.loads(self.json()))

    def __getitem__(self, key: str) -> Any:
        value: Any = self._content
        try:
            for step in str(key).split("."):
                value = None if value is None else _child_of(value, step)
        except KeyError:
            raise KeyError(key) from None
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._content)

    def __len__(self) -> int:
        return len(self._content)

    def __reduce__(self) -> tuple[Any, ...]:
        return Record.parse, (self.json(),)

    def __repr__(self) -> str:
        return _native.record_summary(self._native).rstrip()

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart, and may run no script.
        return (
            f'<iframe sandbox="" title="{html.escape(self["name"] or "Report")}" '
            'style="width:100%;height:40em;border:0;resize:vertical" '
            f'srcdoc="{html.escape(self.html())}"></iframe>'
        )
