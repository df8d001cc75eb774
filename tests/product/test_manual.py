"""The manual's links, and the pages that the source code points to."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SOURCES = ("analysis", "backend", "benchmarks", "examples", "frontend", "stimuli")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, start):
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_each_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_each_test_that_the_manual_names_exists():
    named = {name for page in PAGES for name in re.findall(r"`(tests/[\w./]+)`", prose(page))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_each_page_that_the_code_names_exists():
    files = [
        file
        for folder in SOURCES
        for suffix in ("py", "html", "js", "ipynb")
        for file in (ROOT / folder).rglob(f"*.{suffix}")
    ]
    text = "".join(file.read_text(encoding="utf-8") for file in [*files, *ROOT.glob("*.yml")])
    named = set(re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", text))
    assert named
    assert [name for name in named if not leads_somewhere(name, ROOT / "README.md")] == []
