import re
import shutil
import subprocess

import pytest

from flux.config import Config, Settings
from scripts import manual

PAGES = [manual.ROOT / "README.md", *sorted((manual.ROOT / "docs").glob("*.md"))]


def test_the_generated_pages_are_current():
    assert [path.name for path, text in manual.pages().items() if path.read_text("utf-8") != text] == [], (
        "run make docs"
    )


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_page_renders_without_warnings():
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbu"], input=manual.man_page(), capture_output=True, text=True
    )
    assert done.stderr == "" and "--max-cost USD" in done.stdout


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\(([\w./-]+\.md)", page.read_text("utf-8")) for page in PAGES}
    assert [link for page, found in links.items() for link in found if not (page.parent / link).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links[PAGES[0]])


def test_every_setting_is_documented():
    text = (manual.ROOT / "docs" / "settings.md").read_text("utf-8")
    assert [key for key in Config(Settings(), {}, []).values() if f"`{key}`" not in text] == []
