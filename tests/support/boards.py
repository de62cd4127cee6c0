import yaml
from support.cli import ROOT, write


def write_tree(board, folder):
    for path, content in yaml.safe_load(
        (ROOT / f"tests/support/trees/{board}.yml").read_text()
    ).items():
        write(folder / path, content + "\n")
    return folder
