"""The skills of the request's profile."""

from dataclasses import dataclass, replace
from typing import Any

from marshmallow import Schema

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.profiles.knowledge import skills
from hatstand.profiles.knowledge.skills import OpenSkill, Skill
from hatstand.profiles.profile import Profile

blueprint = Blueprint("skills", __name__)


@dataclass
class SkillList:
    skills: list[Skill]


@dataclass
class SkillFile:
    text: str


class NewSkillSchema(Schema):
    name = text(200, required=True)
    description = text(skills.MAX_DESCRIPTION, required=True)
    instructions = text(skills.MAX_CHARACTERS)


class SkillChangeSchema(Schema):
    content = text(skills.MAX_CHARACTERS, required=True)
    version = text(64, load_default=None)


class SkillFileQuerySchema(Schema):
    skill = text(1000, required=True)
    path = text(1000, required=True)


def _followed_profile() -> Profile:
    services().profiles.follow(profile := request_profile(), "skills", skills.stamps)
    return profile


def _masked(profile: Profile, skill: Skill) -> Skill:
    return replace(skill, description=profile.mask(skill.description))


def _shown(profile: Profile, skill_id: str) -> OpenSkill:
    opened = skills.open_skill(profile, skill_id)
    content, instructions = profile.mask(opened.content), profile.mask(opened.instructions)
    skill = _masked(profile, opened.skill)
    return replace(opened, skill=skill, content=content, instructions=instructions)


def _announce(profile: Profile) -> None:
    services().bus.publish("skills", {}, profile=profile.name)


@blueprint.get("/skills")
@open_to("owner")
def list_skills() -> SkillList:
    """Every skill, including those that cannot be read, with the reason."""
    profile = _followed_profile()
    return SkillList([_masked(profile, skill) for skill in skills.list_skills(profile)])


@blueprint.post("/skills", status=201)
@open_to("owner")
@blueprint.arguments(NewSkillSchema)
def create_skill(body: dict[str, Any]) -> OpenSkill:
    """Write `skills/<name>/SKILL.md`."""
    skills.create_skill(profile := request_profile(), **body)
    _announce(profile)
    return _shown(profile, body["name"])


@blueprint.get("/skills/<path:skill_id>")
@open_to("owner")
def get_skill(skill_id: str) -> OpenSkill:
    """Its SKILL.md, and the names of its other files."""
    return _shown(_followed_profile(), skill_id)


@blueprint.put("/skills/<path:skill_id>")
@open_to("owner")
@blueprint.arguments(SkillChangeSchema)
def save_skill(body: dict[str, Any], skill_id: str) -> OpenSkill:
    """Replace its SKILL.md. With `version`, 409 if that has changed since it was read."""
    skill_id = skills.save_skill(profile := request_profile(), skill_id, **body)
    _announce(profile)
    return _shown(profile, skill_id)


@blueprint.delete("/skills/<path:skill_id>")
@open_to("owner")
def delete_skill(skill_id: str) -> None:
    """Move its folder to `skills/.trash`."""
    skills.delete_skill(profile := request_profile(), skill_id)
    _announce(profile)


@blueprint.get("/skill-files")
@open_to("owner")
@blueprint.arguments(SkillFileQuerySchema, location="query")
def get_skill_file(query: dict[str, Any]) -> SkillFile:
    """A text file from a skill's folder."""
    profile = request_profile()
    return SkillFile(profile.mask(skills.read_skill_file(profile, query["skill"], query["path"])))
