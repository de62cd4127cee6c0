"""`run`, `optimize` and `explain` start the command, so a runtime's crash cannot end Python."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from headroom import _native
from headroom._errors import MachineError, error_for
from headroom._record import Path, Record
from headroom._source import Module, Settings, Source, text_of

ERROR_PREFIX = "headroom: "
GRACE_S = 10


def _word(name: str, value: Any) -> str:
    if name == "shape" and isinstance(value, list | tuple):
        return "x".join(map(str, value))
    return str(value) if name == "device" else text_of(value)


def _flags(flags: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        is_list = isinstance(value, list | tuple | range)
        is_one_shape = name == "shape" and is_list and all(type(size) is int for size in value)
        if isinstance(value, Mapping):
            words += [f"{flag}={key}={_word(name, entry)}" for key, entry in value.items()]
        elif is_list and not is_one_shape:
            words += [f"{flag}={_word(name, entry)}" for entry in value]
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words.append(f"{flag}={_word(name, value)}")
    return words


def _execute(name: str, files: Sequence[str], flags: Mapping[str, Any], quiet: bool) -> Record:
    # A leading dash would make a flag of a file.
    names = [os.path.join(".", file) if file.startswith("-") else file for file in files if file]
    command = [
        os.fsdecode(_native.describe_installation()[1]),
        name,
        *names,
        "--json",
        *_flags(flags),
    ]
    message = ""
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        assert process.stderr
        try:
            for line in process.stderr:
                if line.startswith(ERROR_PREFIX):
                    message = line.removeprefix(ERROR_PREFIX).strip()
                elif not quiet:
                    print(line, end="", file=sys.stderr, flush=True)
        except BaseException:
            # Ctrl-C may have reached it too, and a second SIGINT would end it before it tidies up.
            process.send_signal(signal.SIGTERM)
            try:
                process.communicate(timeout=GRACE_S)
            finally:
                process.kill()
            raise
        code = process.wait()
        output.seek(0)
        text = output.read().decode()
    if code == 0 and text:
        return Record.parse(text)
    if code == 0:
        raise error_for(2, "the scenario has no optimizers; name some, as in optimize='auto'")
    if code < 0 or code > 128:
        raise MachineError(f"Headroom was stopped by {signal.Signals(abs(code) % 128).name}")
    error = error_for(code, message or f"Headroom exited with code {code}")
    error.record = Record.parse(text) if text else None
    raise error


def _on_model(
    name: str,
    model: object,
    examples: object,
    settings: Settings | None,
    quiet: bool,
    flags: dict[str, Any],
) -> Record:
    with closing(Source(model, examples, device=flags.get("device"))) as source:
        has_task = bool(flags.get("preset") or flags.get("dataset") or flags.get("input"))
        every = {**source.settings(has_task), **flags.pop("set", {}), **(settings or {})}
        return _execute(name, [source.location], {**flags, "set": every}, quiet)


def run(
    model: Path | Module | None = None,
    example_inputs: object = None,
    *,
    settings: Settings | None = None,
    quiet: bool = False,
    **flags: Any,
) -> Record:
    """Measures a model, a scenario or a suite, as `headroom run` does.

    Every flag of the command is a keyword, as in `dataset="photos"`, `batch=[1, 8]` or
    `random_weights=True`, and `settings` holds what `--set` takes. Files are written only if `out`
    names a folder. A missed limit raises a `ResultError` that has the Record.
    """
    return _on_model("run", model, example_inputs, settings, quiet, flags)


def optimize(
    model: Path | Module | None = None,
    example_inputs: object = None,
    *,
    settings: Settings | None = None,
    quiet: bool = False,
    **flags: Any,
) -> Record:
    """Optimizes a model and checks the result against it, as `headroom optimize` does.

    It takes what `run` takes. `record.model_path` is the result, which is in the folder `out` or
    else in the cache.
    """
    return _on_model("optimize", model, example_inputs, settings, quiet, flags)


def explain(
    subject: Path | Module | Record | Sequence[Path],
    example_inputs: object = None,
    *,
    quiet: bool = False,
    **flags: Any,
) -> Record:
    """Diagnoses a Record or logs, or estimates a model, as `headroom explain` does.

    Every flag of the command is a keyword, as in `platform="jetson_orin_nano_8gb"`.
    """
    if isinstance(subject, Record):
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
            print(subject.json(), file=file, flush=True)
            return _execute("explain", [file.name], flags, quiet)
    if isinstance(subject, list | tuple):
        return _execute("explain", [*map(os.fsdecode, subject)], flags, quiet)
    with closing(Source(subject, example_inputs, device="cpu")) as source:
        return _execute("explain", [source.location], {"shape": source.shapes(), **flags}, quiet)
