import json
import unicodedata

import pytest
import yaml
from support.cli import DEMO, QUICK, write

NAMES = [
    "t-shirt",
    "trouser",
    "pull over",
    "dress",
    "Écharpe",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "boot",
]
PICTURE = next((DEMO / "images/coat").iterdir()).read_bytes()
NUMBERED = dict(enumerate(NAMES))


def lines(form, start=0, names=NAMES):
    return "".join(form.format(number, name) + "\n" for number, name in enumerate(names, start))


@pytest.fixture
def score(headroom):
    def run(file, content, folders=("pull_over", "e\u0301charpe", "boot"), code=0):
        for folder in folders:
            write(f"set/{folder}/a.png", PICTURE)
        flags = (
            "--preset",
            "FashionMNIST",
            "--dataset",
            "set",
            "--set",
            f"model_wrapper.class_names_file={write(file, content)}",
        )
        if code:
            return headroom.refusal("run", DEMO / "model.onnx", *flags, *QUICK, code=code)
        quality = headroom.quick(DEMO / "model.onnx", *flags)["quality"]
        return sorted(quality["predictions"]["truth"])

    return run


FORMS = {
    "plain.txt": lines("{1}"),
    "notepad.txt": "\ufeff" + lines("{1} \r") + "\r\n",
    "macos.txt": unicodedata.normalize("NFD", lines("{1}")),
    "web.txt": lines("\u00a0{1}\u200b\u00a0").replace(" ", "\u00a0"),
    "comment.txt": "# The classes\n" + lines("{1}"),
    "quoted.txt": lines('"{1}",'),
    "one-line.txt": ", ".join(NAMES),
    "bullets.txt": lines("- {1}"),
    "teachable.txt": lines("{} {}"),
    "colons.txt": lines("{}: {}"),
    "from-1.txt": lines("{}. {}", start=1),
    "shuffled.txt": "".join(sorted(lines("{}\t{}").splitlines(keepends=True), reverse=True)),
    "gaps.txt": lines("{}  {}").replace("3  dress\n", ""),
    "python.txt": repr(NUMBERED).replace(", ", ",\n "),
    "list.txt": repr(NAMES),
    "table.csv": "id,name\n" + lines('{},"{}"') + ",\n",
    "excel.csv": "Class name;ID\r\n" + lines("{1};{0}\r"),
    "audioset.csv": "Classes\n\nindex,mid,display_name\n" + lines('"{0}","/m/{0}","{1}"'),
    "column.csv": "label\n" + lines("{1}"),
    "list.json": json.dumps(NAMES),
    "map.json": json.dumps(dict(reversed(NUMBERED.items()))),
    "class_to_idx.json": json.dumps({name: NAMES.index(name) for name in sorted(NAMES)}),
    "keras.json": json.dumps({n: [f"n0000000{n}", name] for n, name in NUMBERED.items()}),
    "config.json": json.dumps({"model_type": "vit", "id2label": NUMBERED}),
    "coco.json": json.dumps(
        {"categories": [{"id": n + 1, "name": name} for n, name in NUMBERED.items()]}
    ),
    "data.yaml": yaml.safe_dump({"nc": 10, "names": NUMBERED}, allow_unicode=True),
}


@pytest.mark.parametrize("file", FORMS)
def test_each_form_of_list_gives_the_same_classes(score, file):
    assert score(file, FORMS[file]) == [2, 4, 9]


@pytest.mark.parametrize(
    "names",
    [
        ["1 star", *(f"{n} stars" for n in range(2, 11))],
        [f"{10 * n} km {letter}" for n, letter in enumerate("abcdefghij")],
        [f"{n}{letter}" for n, letter in enumerate("abcdefghij")],
        ["[blank]", "#", ",", "label", *"abcde", "[unk]"],
    ],
    ids=lambda names: names[0],
)
def test_names_that_only_look_like_markup_stay_whole(score, names):
    assert score("names.txt", lines("{1}", names=names), (names[0], names[3], names[9])) == [
        0,
        3,
        9,
    ]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.txt", lines("{1}").encode("utf-16"), "not UTF-8"),
        ("a.txt", "\n\n", "no class names"),
        ("a.json", '{"cat": 0, "dog": 0}', "two classes have the number 0"),
        ("a.json", '{"model_type": "vit"}', "should be a list of class names"),
        ("a.json", '{"99999999999": "cat"}', "should be a list of class names"),
        ("a.json", '["cat", "dog"', "not valid YAML or JSON"),
    ],
    ids=range(6),
)
def test_what_is_no_list(score, file, content, message):
    assert message in score(file, content, code=2)
