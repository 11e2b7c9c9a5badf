"""The reference pages against what the code really has."""

import re

import pytest

from tests.support.site import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_setting_is_listed_with_its_default():
    code, page = (ROOT / "cronsite/settings.py").read_text(), (ROOT / "docs/settings.md").read_text()
    for name, default in re.findall(r'env\.\w+\(\s*"([A-Z_]+)"(?:, ([\d_ *]+\d|\d))?', code):
        [row] = [
            line for line in page.splitlines() if line.startswith("|") and f"`{name}`" in line.split("|")[1]
        ]
        assert not default or f"{eval(default):,}" in row.split("|")[2]


def test_every_route_is_listed(client, db):
    page = (ROOT / "docs/api.md").read_text()
    paths = [path.removeprefix("/api/cron") for path in client.get("/api/schema").json()["paths"]]
    assert [path for path in paths if f"{path}`" not in page] == []
