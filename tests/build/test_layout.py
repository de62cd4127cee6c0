import graphlib
import re
import subprocess
from collections import defaultdict

import pytest
from support.cli import BUILD, ROOT

# From the top down, as in docs/architecture.md.
LAYERS = [
    {"cli", "api"},
    {"app"},
    {"flow"},
    {"report"},
    {"analysis"},
    {"optimize"},
    {"measure"},
    {"tasks"},
    {"data"},
    {"runtime"},
    {"model"},
    {"hardware"},
    {"media"},
    {"record"},
    {"base"},
]
SOURCES = sorted(path for path in (ROOT / "src").rglob("*") if path.suffix in (".h", ".cpp"))


def included_folders(folder):
    text = "".join(path.read_text() for path in folder.iterdir() if path.suffix in (".h", ".cpp"))
    return set(re.findall(r'#include "([\w/]+)/', text)) - {"headroom"}


def folder_uses():
    names = {str(path.parent.relative_to(ROOT / "src")) for path in SOURCES}
    return {name: included_folders(ROOT / "src" / name) - {name} for name in names}


def test_includes_never_point_to_a_higher_layer():
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    uses = {(a, b) for a, used in folder_uses().items() for b in used}
    assert {a.split("/")[0] for a, _ in uses} == depth.keys()
    assert not {(a, b) for a, b in uses if depth[b.split("/")[0]] < depth[a.split("/")[0]]}


def test_folders_form_no_cycle():
    graphlib.TopologicalSorter(folder_uses()).prepare()


def reached_from(path):
    """Returns every header of src/ that the file includes, directly or not."""
    found, waiting = set(), [path]
    while waiting:
        names = set(re.findall(r'#include "(.*?)"', waiting.pop().read_text())) - found
        found |= names
        waiting += [ROOT / "src" / name for name in names if (ROOT / "src" / name).exists()]
    return found


def test_the_lower_layers_see_only_their_sections_of_the_record():
    """So a new section or key rebuilds the code that reads Records, and not everything."""
    lower = {"base", "media", "hardware", "model", "runtime", "data", "tasks"}
    seeing = {
        str(path.relative_to(ROOT / "src"))
        for path in SOURCES
        if path.relative_to(ROOT / "src").parts[0] in lower
        and "record/record.h" in reached_from(path)
    }
    assert "record/record.h" in reached_from(ROOT / "src/report/html.cpp")
    # Each of these writes a whole Record of its own kind.
    assert seeing <= {
        "hardware/probe/ceiling.cpp",
        "hardware/probe/probe.cpp",
        "tasks/detection/predictions.cpp",
        "tasks/text_generation/language_model.cpp",
    }


def code_of(text):
    """Leaves out the comments, but not a string that holds their slashes."""
    return re.sub(r'("(?:\\.|[^"\\\n])*")|//.*', lambda found: found[1] or "", text)


def names_of_tasks_and_formats():
    """Returns a pattern for all that presets/, src/tasks/ and model/formats.h give a name to."""
    listed = "".join(path.read_text() for path in (ROOT / "presets").glob("*.yml"))
    presets = re.findall(r"^(\w+):", listed, re.M)
    folders = [path.name for path in (ROOT / "src/tasks").iterdir() if path.is_dir()]
    tasks = {*re.findall(r"^  task: (\w+)", listed, re.M), *folders} - {"none", "catalog"}
    formats = re.findall(r'(\w+)_format = "', (ROOT / "src/model/formats.h").read_text())
    # A sink may write a value such as `depth` under its name, whichever task gave it.
    values = re.findall(r'_value = "(\w+)"', (ROOT / "src/media/value.h").read_text())
    # These tasks go by plain words, which count only as whole strings.
    plain = {"classification", "depth", "detection", "features", "language", "pose"}
    return re.compile(
        "|".join(
            [
                r'#include "(?:tasks/\w+/|model/formats)',
                r"\btask(?:_of\([^;]*\))?\.name [=!]=",
                rf"\b(?:{'|'.join(presets)})\b",
                rf'"(?:{"|".join(tasks - set(values))})"',
                rf"(?i:(?<![a-z])(?:{'|'.join(tasks - plain)})(?![a-z]))",
                rf"(?i:{'|'.join(formats)})",
            ]
        )
    )


@pytest.mark.parametrize("layer", ["measure", "flow", "app"])
def test_a_layer_names_no_task_and_no_model_format(layer):
    names = names_of_tasks_and_formats()
    found = {
        str(path.relative_to(ROOT / "src")): set(names.findall(code_of(path.read_text())))
        for path in SOURCES
        # To translate another tool's files is to say which of our presets each of its names means.
        if path.is_relative_to(ROOT / "src" / layer) and path.parent != ROOT / "src/app/kenning"
    }
    assert found
    assert {path: named for path, named in found.items() if named} == {}


@pytest.mark.parametrize(
    "line",
    [
        '#include "tasks/pose/people.h"',
        '#include "model/onnx/onnx.h"',
        "if (format == gguf_format)",
        'if (format == "TensorRT")',
        'if (name == "classification")',
        "if (task_of(job.model_wrapper).name == wanted)",
        'preset_block("SAMBase")',
        "is_yolo",
    ],
)
def test_each_way_to_name_a_task_or_a_format_is_seen(line):
    assert names_of_tasks_and_formats().search(code_of(line))
    assert not names_of_tasks_and_formats().search(code_of(f"int same_sample;  // {line}"))


@pytest.mark.parametrize("folder", sorted((ROOT / "plugins").iterdir()), ids=lambda path: path.name)
def test_plug_ins_see_only_the_c_interface(folder):
    assert {name.split("/")[0] for name in included_folders(folder)} <= {"common", folder.name}


def test_the_binary_links_no_vendor_sdk():
    libraries = subprocess.check_output(["ldd", BUILD / "bin/headroom"], text=True)
    names = [line.split()[0] for line in libraries.splitlines()]
    assert any("libcurl" in name for name in names)
    assert not [name for name in names if re.search("libcuda|nvidia|onnx|torch", name)]


def local_names(path):
    blocks = re.findall(r"^namespace \{\n(.*?)^\}  // namespace$", path.read_text(), re.S | re.M)
    types = r"(?:class|struct|enum(?: class)?) (\w+)"
    others = r"(?!//|template|using|namespace|[}#\s]).*?(\w+)(?:\(| = |\{)"
    return {"".join(name) for name in re.findall(f"^(?:{types}|{others})", "\n".join(blocks), re.M)}


def test_local_names_differ_within_a_folder():
    """A folder is compiled as one unit, where two functions of one name would overload silently."""
    files = defaultdict(list)
    for path in (*ROOT.glob("src/**/*.cpp"), *ROOT.glob("plugins/*/*.cpp")):
        if path.name == "sparse_gemm.cpp":  # It is compiled apart.
            continue
        for name in local_names(path):
            files[path.parent, name].append(path.name)
    assert files[ROOT / "src/report", "as_html"] == ["html.cpp"]
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


# Its files are translated where they are read, and each of its wire formats has a file of its own.
KENNINGS_OWN = ("app/kenning/", "analysis/logs/kenning.", "flow/ros/kenning_messages.")
# These may call that code, or list it among the formats, in so many lines.
KENNINGS_CALLERS = {
    "analysis/logs/import.cpp": 1,
    "analysis/logs/json_objects.cpp": 1,
    "analysis/logs/readers.h": 1,
    "app/flow/flow_file.cpp": 2,
    "app/flow/node_entry.cpp": 6,
    "app/scenario/kinds.cpp": 5,
    "app/scenario/scenario.cpp": 2,
    "app/scenario/source.cpp": 10,
    "app/tune/grid.cpp": 3,
    "base/resource/uri.cpp": 5,
    "flow/ros/message_set.cpp": 2,
}


def test_kenning_is_named_only_where_its_files_and_messages_are_read():
    # An address of a download or of a page in the manual is no part of its vocabulary.
    name = re.compile(r"kenning(?!:///|\.md)", re.I)
    named = {
        str(path.relative_to(ROOT / "src")): len(
            [*filter(name.search, path.read_text().split("\n"))]
        )
        for path in SOURCES
    }
    assert named["app/kenning/vocabulary.cpp"] > 0
    assert {
        path: count
        for path, count in named.items()
        if count > KENNINGS_CALLERS.get(path, 0) and not path.startswith(KENNINGS_OWN)
    } == {}


def test_no_type_or_constant_is_defined_twice():
    """The linker would take one's code for both, and say nothing."""
    definition = re.compile(
        r"^namespace ([\w:]+) \{"
        r"|^(?:struct|class|enum class|enum) (\w+)(?: final)?(?: : [^;]*?)? \{"
        r"|^inline const[^=(;{]* (\w+)(?: =|\{)",
        re.M,
    )
    places = defaultdict(set)
    for path in SOURCES:
        text = re.sub(
            r"^namespace \{.*?^\}  // namespace$", "", path.read_text(), flags=re.S | re.M
        )
        scope = ""
        for namespace, kind, constant in definition.findall(text):
            scope = namespace or scope
            if not namespace:
                places[f"{scope}::{kind or constant}"].add(path)
    assert places["headroom::Image"] == {ROOT / "src/media/image/image.h"}
    assert {name: files for name, files in places.items() if len(files) > 1} == {}
