from json import dumps

import typer

from emgp_cli.terminal import Json, print_table, say

command = typer.Typer(help="See what is installed.")


@command.callback(invoke_without_command=True)
def default(context: typer.Context, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_plugins(json)


@command.command("list")
def list_plugins(json: Json = False) -> None:
    """List what each plugin provides, and why any did not load."""
    from emgp.plugins import KINDS, registry

    found = registry()
    entries = sorted(found.entries, key=lambda entry: (KINDS.index(entry.kind), entry.name))
    keys = ("kind", "name", "summary", "provider")
    rows = [[getattr(entry, key) for key in keys] for entry in entries]
    if json:
        plugins = [dict(zip(keys, row, strict=True)) for row in rows]
        print(dumps({"plugins": plugins, "broken": found.broken}, indent=1))
        return
    print_table(keys[:3], (row[:3] for row in rows))
    for provider, cause in found.broken.items():
        print(f"broken: {provider}: {cause}")
    for clash in found.clashes():
        say(clash, "yellow")
