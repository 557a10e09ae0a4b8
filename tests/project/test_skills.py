import subprocess
import sys

import pytest

from flux.project import skills
from flux.project.identity import identify


def add(folder, text, name="SKILL.md"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def plain(description):
    return f"---\ndescription: {description}\n---\nBody\n"


def discover(cwd):
    return skills.discover(identify(cwd), cwd)


def test_the_nearest_skill_of_a_name_wins(flux):
    home, deep = flux.home.parent, flux.project / "sub"
    add(flux.home / "skills/a", plain("user"))
    add(home / ".claude/skills/b", plain("user"))
    add(home / ".agents/skills/c", plain("user"))
    add(flux.project / ".claude/skills/b", plain("root"))
    add(flux.project / ".flux/skills/c", plain("root"))
    add(deep / ".agents/skills/c", plain("deep"))
    add(flux.scratch / ".agents/skills/above", plain("not in the project"))
    add(deep / ".agents/skills/notes", "not a skill", "README.md")
    found, warnings = discover(deep)
    assert ([(s.name, s.description) for s in found], warnings) == ([("a", "user"), ("b", "root"), ("c", "deep")], [])


@pytest.mark.parametrize(
    "front",
    [
        "name: pdf\ndescription: Use when: it's a #1 PDF",
        "Name: PDF  \n\nDescription: Use when: it's a #1 PDF",
        "name: pdf\ndescription: Use when: it's a #1 PDF\nmetadata:\n  version: 1\nallowed-tools: [Read]",
        "name: 'pdf' # short\ndescription: 'Use when: it''s a #1 PDF'",
        'name: "pdf"\ndescription: "Use when: it\'s a #1 PDF"',
        "# comment\nname: pdf # short\ndescription: >\n  Use when: it's\n  a #1 PDF",
        "name: pdf\ndescription: Use when: it's\n  a #1 PDF\nlicense: MIT",
        "name: pdf\ndescription: Use when: it's a #1 PDF\nargument-hint: [file] [page]",
    ],
)
@pytest.mark.parametrize(("start", "end", "name"), [("", "\n", "SKILL.md"), ("\ufeff\n", "\r\n", "skill.md")])
def test_front_matter_as_people_write_it(flux, front, start, end, name):
    text = f"{start}---\n{front}\n---\n\nStep one\n---\nStep two\n".replace("\n", end)
    path = add(flux.project / ".agents/skills/folder", text, name)
    (skill,), warnings = discover(flux.project)
    assert (skill, warnings) == (skills.Skill("pdf", "Use when: it's a #1 PDF", path), [])
    assert skills.body(skill) == "Step one\n---\nStep two"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Just text", "front matter"),
        ("---\nname: x\n", "front matter"),
        ("---\nname: x\n---\n", "no description"),
        ("---\n- a list\n---\n", "no description"),
        ("---\ndescription:\n  - a\n---\n", "not text"),
        ("---\nname: ../x\ndescription: d\n---\n", "unusable name"),
        ('---\nname: x\ndescription: "a" b\n---\n', "line 3"),
        ("---\nname: [unclosed\ndescription: d\n---\n", "SKILL.md"),
        ("---\ndescription: " + "[" * 5000 + "\n---\n", "SKILL.md"),
        (b"\xff\xfe---", "UTF-8"),
    ],
    ids=range(10),
)
def test_a_broken_skill_is_named_and_skipped(flux, text, message):
    add(flux.project / ".agents/skills/broken", text)
    add(flux.project / ".agents/skills/good", plain("fine"))
    found, (warning,) = discover(flux.project)
    assert [skill.name for skill in found] == ["good"]
    assert "broken" in warning and message in warning


def test_only_the_user_may_link_to_a_skill_elsewhere(flux):
    outside = add(flux.scratch / "outside/private", plain("private words"))
    inside = add(flux.project / "docs/inside", plain("inside"))
    for shelf in (flux.project / ".agents/skills/file", flux.project / ".claude", flux.home / "skills"):
        shelf.mkdir(parents=True)
    (flux.project / ".agents/skills/file/SKILL.md").symlink_to(outside)
    (flux.project / ".agents/skills/folder").symlink_to(outside.parent)
    (flux.project / ".agents/skills/inside").symlink_to(inside.parent)
    (flux.project / ".claude/skills").symlink_to(outside.parent.parent)
    found, warnings = discover(flux.project)
    assert ([skill.name for skill in found], len(warnings)) == (["inside"], 3)
    assert "private words" not in str(warnings)
    (flux.home / "skills/mine").symlink_to(outside.parent)
    assert [skill.name for skill in discover(flux.project)[0]] == ["inside", "mine"]


def test_a_file_is_parsed_again_only_when_it_changes(flux):
    path = add(flux.project / ".agents/skills/a", plain("first"))
    first, _ = discover(flux.project)
    assert discover(flux.project)[0][0] is first[0]
    path.write_text(plain("second" + "!" * 2000))
    description = discover(flux.project)[0][0].description
    assert (description[:6], len(description)) == ("second", skills.MAX_DESCRIPTION)


def test_plain_front_matter_needs_no_yaml(flux):
    add(flux.project / ".agents/skills/a", plain("Use when: needed"))
    program = (
        "import sys, pathlib; from flux.project import skills, identity; cwd = pathlib.Path.cwd()\n"
        "print(len(skills.discover(identity.identify(cwd), cwd)[0]), 'yaml' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=flux.project) == b"1 False\n"
