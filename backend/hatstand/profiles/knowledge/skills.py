"""Skills in the Agent Skills format: folders under `skills/` that hold a SKILL.md."""

import itertools
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import orjson
import yaml

from hatstand.errors import Conflict, HatstandError, Invalid, NotFound
from hatstand.profiles import trash
from hatstand.profiles.profile import Profile
from hatstand.profiles.secrets.hiding import reveal_text
from hatstand.profiles.settings.saving import write_like_before
from hatstand.storage import safe_yaml
from hatstand.storage.files import (
    Stamp,
    read_text,
    stamp_of,
    until_changed,
    version_of,
    write_atomically,
)

FILE = "SKILL.md"
NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*\Z")
MAX_CHARACTERS = 200_000
MAX_DESCRIPTION = 1024
MAX_DEPTH = 5
MAX_FILES = 200
# The hidden folders in which collections such as openai/skills keep theirs.
COLLECTIONS = (".curated", ".experimental", ".system")

# Other agents accept `description: Use when: asked`, so many a skill has what YAML forbids.
_BARE_DESCRIPTION = re.compile(r"(?<=^description: )\w[^#\n]*:( .*)?$", re.MULTILINE)
_editing = threading.Lock()


@dataclass(frozen=True)
class Skill:
    id: str  # Its folder below `skills/`, with any category: `writing/status-report`.
    name: str
    description: str
    problem: str | None = None  # The agent is not offered a skill that has one.


@dataclass(frozen=True)
class OpenSkill:
    skill: Skill
    folder: str
    content: str  # All of SKILL.md.
    instructions: str  # Without the front matter.
    version: str
    files: list[str]


def list_skills(profile: Profile) -> list[Skill]:
    found = _folders(profile.folder / "skills", "", set())
    return sorted((_skill(*each) for each in found), key=lambda skill: skill.id.lower())


def stamps(profile: Profile) -> dict[str, tuple[Stamp, Stamp]]:
    """Of each skill's SKILL.md, and of its folder, which changes with the names in it."""
    found = _folders(profile.folder / "skills", "", set())
    return {name: (stamp_of(f"{folder}/{FILE}"), stamp_of(str(folder))) for name, folder in found}


def usable_skills(profile: Profile) -> list[Skill]:
    """Each under a name that `open_skill` finds it by: its id, if its name leads to another."""
    known = list_skills(profile)
    by_id, by_name = _index(known)
    return [
        skill
        if by_id.get(skill.name, by_name[skill.name.lower()]) is skill
        else replace(skill, name=skill.id)
        for skill in known
        if not skill.problem
    ]


def open_skill(profile: Profile, name: str) -> OpenSkill:
    """`name` is a skill's id or, failing that, its name."""
    skill = _find(profile, name)
    folder = profile.folder / "skills" / skill.id
    content = _read_inside(folder, FILE)
    files = sorted(itertools.islice(_other_files(folder), MAX_FILES))
    return OpenSkill(skill, str(folder), content, _split(content)[1], version_of(content), files)


def read_skill_file(profile: Profile, name: str, path: str) -> str:
    """A text file that the skill brings along, such as `references/outline.md`."""
    return _read_inside(profile.folder / "skills" / _find(profile, name).id, path)


def create_skill(profile: Profile, name: str, description: str, instructions: str = "") -> None:
    if not NAME.match(name):
        raise Invalid("Use up to 64 lower-case letters, digits and single hyphens.", "name")
    about = {"name": name, "description": " ".join(description.split())}
    if not about["description"]:
        raise Invalid("Say what the skill does and when to use it.", "description")
    front = yaml.safe_dump(about, sort_keys=False, allow_unicode=True, width=4096)
    folder = profile.folder / "skills" / name
    with _editing:
        if any(folder.glob("*")) or any(skill.name == name for skill in list_skills(profile)):
            raise Conflict(
                f"{profile.name} already has a skill or a category named {name}.", "name"
            )
        write_atomically(folder / FILE, f"---\n{front}---\n\n{instructions.strip()}\n")


def save_skill(profile: Profile, name: str, content: str, version: str | None = None) -> str:
    """Returns its id, which holds even if the new content renames it."""
    try:
        _describe(name, content)
    except HatstandError as error:
        raise Invalid(error.message, "content") from None
    with _editing:
        current = open_skill(profile, name)
        if version not in (None, current.version):
            raise Conflict(f"{FILE} has changed since you opened it.")
        revealed = reveal_text(content, current.content, profile)
        write_like_before(Path(current.folder, FILE), revealed)
    return current.skill.id


def delete_skill(profile: Profile, name: str) -> None:
    """It goes to a trash folder inside the profile's own, with all its files."""
    with _editing:
        folder = profile.folder / "skills" / _find(profile, name).id
        trash.move_aside(folder, profile.folder / "skills" / ".trash")


def _find(profile: Profile, name: str) -> Skill:
    for found in _folders(profile.folder / "skills", "", set(), towards=name):
        return _skill(*found)
    by_id, by_name = _index(list_skills(profile))
    if skill := by_id.get(name) or by_name.get(name.strip().lower()):
        return skill
    raise NotFound(f"{profile.name} has no skill named “{name}”.")


def _index(known: list[Skill]) -> tuple[dict[str, Skill], dict[str, Skill]]:
    return {each.id: each for each in known}, {each.name.lower(): each for each in known[::-1]}


def _folders(
    folder: Path, skill_id: str, seen: set[int], towards: str | None = None
) -> Iterator[tuple[str, Path]]:
    """Links are followed, since people link skills in from a shared repository.

    With `towards`, only the skill of that id is looked for.
    """
    try:
        if skill_id and (folder / FILE).is_file():
            if towards in (None, skill_id):
                yield skill_id, folder
        elif (inode := folder.stat().st_ino) not in seen and skill_id.count("/") < MAX_DEPTH:
            seen.add(inode)
            names = os.listdir(folder)  # noqa: PTH208 - far quicker.
            for name in filter(may_hold_skills, names):
                child_id = f"{skill_id}/{name}".lstrip("/")
                is_wanted = towards is None or f"{towards}/".startswith(f"{child_id}/")
                if is_wanted and (child := folder / name).is_dir():
                    yield from _folders(child, child_id, seen, towards)
    except OSError:
        return


def may_hold_skills(folder_name: str) -> bool:
    return _is_shown(folder_name) or folder_name in COLLECTIONS


def _is_shown(name: str) -> bool:
    return name.isprintable() and not name.startswith(".") and name != "node_modules"


def _other_files(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = filter(_is_shown, folders)
        paths = (str(Path(parent, name).relative_to(folder)) for name in filter(_is_shown, files))
        yield from (path for path in paths if path != FILE)


def _read_inside(folder: Path, path: str) -> str:
    if path.isprintable() and all(map(_is_shown, Path(path).parts)):
        file = os.path.realpath(folder / path)
        if file.startswith(f"{os.path.realpath(folder)}/") and os.path.lexists(file):
            return read_text(Path(file))
        if path == FILE and (folder / FILE).is_symlink():
            raise Invalid(f"{FILE} links out of its folder. Link the skill's whole folder instead.")
    raise NotFound(f"The skill's folder holds no file named {path}.")


def _skill(skill_id: str, folder: Path) -> Skill:
    return _read_skill(f"{folder}/{FILE}", skill_id)


@until_changed  # Every turn lists the skills.
def _read_skill(file: str, skill_id: str) -> Skill:
    folder = Path(file).parent
    try:
        return _describe(skill_id, _read_inside(folder, FILE))
    except HatstandError as error:
        return Skill(skill_id, folder.name, "", error.message)


def _split(content: str) -> tuple[str, str]:
    """The front matter, with its opening line so that line numbers hold, and the rest."""
    if not content.lstrip().startswith("---"):
        return "", content
    front, _, rest = content.lstrip().partition("\n---")
    return front, rest.partition("\n")[2].strip()


def _describe(skill_id: str, content: str) -> Skill:
    front = _BARE_DESCRIPTION.sub(lambda bare: orjson.dumps(bare[0]).decode(), _split(content)[0])
    about = safe_yaml.load(front, f"The front matter of {FILE}", as_text=True)
    description = about.get("description") if isinstance(about, dict) else None
    if not isinstance(description, str) or not description.strip():
        raise Invalid(f"{FILE} must begin with a name and a description between two --- lines.")
    name = " ".join(str(about.get("name") or "").split())
    summary = " ".join(description.split())[:MAX_DESCRIPTION]
    return Skill(skill_id, name[:64] or Path(skill_id).name, summary)
