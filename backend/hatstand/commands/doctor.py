"""`hatstand doctor`"""

from typing import TYPE_CHECKING

import click

from hatstand.commands.shared import offline_services

if TYPE_CHECKING:
    from hatstand.profiles.profile import Profile
    from hatstand.services import Services


@click.command("doctor")
@click.argument("names", metavar="[PROFILE]...", nargs=-1)
@click.option("--connect", is_flag=True, help="Also have each default model call a tool.")
def command(names: tuple[str, ...], connect: bool) -> None:
    """Check each profile and say what to fix.

    Exits with 1 if a profile in use cannot run.
    """
    from hatstand.profiles.settings.advice import advice, misnamed_folders
    from hatstand.sandbox import availability
    from hatstand.workspace import ripgrep

    services = offline_services()
    store = services.profiles
    profiles = [store.get(name) for name in names] or store.list()
    click.echo(f"Data folder: {services.home}")
    lacking = availability.problem()
    click.echo(f"Sandbox: {f'none ({lacking}), so every command asks' if lacking else 'working'}")
    if lacking:
        click.echo(f"  Fix: {availability.remedy()}")
    click.echo(f"File search: {ripgrep.program() or f'none. {ripgrep.MISSING}'}")

    problems = {profile.name: _problem(services, profile, connect) for profile in profiles}
    for profile in profiles:
        problem = problems[profile.name]
        state = click.style("not ready", "red") if problem else click.style("ready", "green")
        if connect and not problem:
            if profile.runtime.type != "builtin":
                state += " (external agents are not asked)"
            else:
                state += ", and its model answered" + " and used a tool" * bool(profile.toolsets)
        click.echo(f"\n{click.style(profile.name, bold=True)}: {state}")
        for line in [*_facts(services, profile), *([f"Fix: {problem}"] if problem else [])]:
            click.echo(f"  {store.mask(line)}")
        for note in advice(profile):
            click.echo(f"  Note: {store.mask(note)}")
    for note in [] if names else misnamed_folders(store):
        click.echo(f"\nNote: {note}")

    # `default` is always there, so leaving it blank beside other profiles is no fault.
    in_use = [each for each in profiles if each.enabled and any(each.folder.glob("config.yaml"))]
    if any(problems[profile.name] for profile in (profiles if names else in_use or profiles)):
        raise SystemExit(1)


def _problem(services: "Services", profile: "Profile", connect: bool) -> str | None:
    if problem := services.runtimes.problem(profile):
        return problem.message
    if not connect or profile.runtime.type != "builtin":
        return None
    import asyncio

    from hatstand.runtimes.builtin.trial import round_trip

    try:
        return asyncio.run(round_trip(services.gateway, profile))
    finally:
        services.gateway.log.flush()


def _facts(services: "Services", profile: "Profile") -> list[str]:
    from hatstand.profiles.endpoints.models import default_provider
    from hatstand.profiles.settings.overview import key_status

    key = key_status(profile, provider := default_provider(profile))
    facts = {
        "Files": profile.folder,
        "Agent": services.runtimes.of(profile).describe(profile).name,
        "Model": profile.default_model,
        "Provider": provider,
        "Key": key.set and f"{key.variable or 'written'} in {key.source}",
        "Workspace": f"{profile.workspace.workspace} (from {profile.workspace.source})",
    }
    return [f"{name}: {value}" for name, value in facts.items() if value]
