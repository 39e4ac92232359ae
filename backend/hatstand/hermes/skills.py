"""Skill folders, each copied whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hatstand.hermes.destination import Destination
from hatstand.hermes.source import Source, text
from hatstand.profiles.knowledge.skills import may_hold_skills

DEEPEST = 6


def import_skills(source: Source, destination: Destination, original: str, name: str) -> None:
    origin, target = source.profiles[original] / "skills", destination.folder(name) / "skills"
    present = {file.parent.name for file in target.glob("**/SKILL.md")} - {".arriving"}
    offered = set()
    for folder in _skill_folders(source, origin, DEEPEST):
        key = text(folder.name)
        if folder.name in offered:
            source.skip(folder, "another skill of this profile has the same name")
        elif destination.recall("skill", key, name) is None:
            if folder.name not in present:
                try:
                    files = list(_files(source, folder))
                    if destination.db:
                        _copy(folder, files, target, target / folder.relative_to(origin))
                except OSError as error:
                    source.skip(folder, f"it cannot be copied ({error.strerror})")
                    continue
                source.report.count(name, "skills")
            destination.remember("skill", key, name)
        offered.add(folder.name)


def _skill_folders(source: Source, folder: Path, depth: int) -> Iterator[Path]:
    for child in sorted(source.entries(folder)):
        if may_hold_skills(child.name) and os.path.isdir(child):  # noqa: PTH112 - never raises.
            if os.path.lexists(child / "SKILL.md"):
                yield child
            elif depth:
                yield from _skill_folders(source, child, depth - 1)


def _files(source: Source, skill: Path) -> Iterator[Path]:
    """A link that leads out of the skill could bring another profile's keys along."""
    inside = skill.resolve()
    for parent, folders, names in os.walk(skill):
        folders[:] = [folder for folder in folders if not folder.startswith(".")]
        for path in (Path(parent, name) for name in [*names, *folders]):
            if not Path(os.path.realpath(path)).is_relative_to(inside):
                source.skip(path, "it is a link that leads out of its skill")
            elif path.is_file():
                yield path


def _copy(skill: Path, files: list[Path], skills: Path, target: Path) -> None:
    draft = skills / ".arriving"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(mode=0o700, parents=True)
        for file in files:
            copy = draft / file.relative_to(skill)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
            copy.chmod(file.stat().st_mode & 0o100 | 0o600)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
