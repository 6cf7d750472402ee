"""Reads the README and docs/, and holds the replies that they show against real ones."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def fences(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def blocks(page, languages):
    return [text for language, text in fences(page) if language in languages.split("|")]


def _without_numbers(text):
    """The sample moves with the clock, and its times, counts and ids with it."""
    return re.sub(r"\b[0-9a-f]{8,}\b|\d+(\.\d+)?(m?s\b)?", "0", text)


def lines_not_shown(excerpt, output):
    """The excerpt's lines that the output lacks, in their order. `…` stands for any text."""
    rest, missing = _without_numbers(output), []
    for line in excerpt.splitlines():
        if line.strip() in {"", "…"}:
            continue
        pattern = ".*?".join(map(re.escape, _without_numbers(line).split("…")))
        if found := re.search(f"^{pattern}$", rest, re.MULTILINE):
            rest = rest[found.end() :]
        else:
            missing.append(line)
    return missing
