"""Synthetic speech in LibriSpeech's layout, which Piper speaks once into .env/clips."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

from support.cli import ROOT
from support.references import reference_python, run_reference

SPEAKER = Path(__file__).with_name("reference_speaker.py")


def spoken_clips():
    """Returns a folder with 50 clips in short/, and one of about 90 seconds in long/.

    It may download a voice, so call it before the `headroom` fixture takes the hub away.
    """
    reference_python()
    recipe = SPEAKER.read_bytes() + SPEAKER.with_name("sentences.txt").read_bytes()
    folder = ROOT / ".env/clips" / hashlib.sha256(recipe).hexdigest()[:12]
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            run_reference(SPEAKER, Path(draft, "clips"))
            # Another test's process may have been faster.
            with suppress(OSError):
                Path(draft, "clips").rename(folder)
    return folder


def transcripts_in(folder):
    """Returns each clip's file and its words."""
    return {
        listing.with_name(f"{name}.flac"): words
        for listing in sorted(Path(folder).rglob("*.trans.txt"))
        for name, words in (line.split(" ", 1) for line in listing.read_text().splitlines())
    }
