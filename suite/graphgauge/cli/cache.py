"""`graphgauge cache`"""

from typing import Annotated

import typer

from graphgauge.config.base import choose
from graphgauge.data import cache
from graphgauge.files import cache_folder
from graphgauge.studies.estimates import size_text


def command(
    action: Annotated[str, typer.Argument(help="list or clear.")] = "list",
    shelves: Annotated[list[str] | None, typer.Argument(help=f"{', '.join(cache.SHELVES)}. By default all.")] = None,
) -> None:
    """List the cache, or clear it. Results and raw datasets are not in it."""
    action = choose("action", action, ("list", "clear"))
    chosen = [choose("part of the cache", name, tuple(cache.SHELVES)) for name in shelves or cache.SHELVES]
    found = {shelf: cache.entries(shelf) for shelf in chosen}
    total = size_text(sum(sum(entries.values()) for entries in found.values()) / 2**20)
    if action == "clear":
        cache.clear(chosen)
        print(f"Removed {total} from {cache_folder()}.")
        return
    print(f"{cache_folder()}: {total}")
    for shelf, entries in found.items():
        size = size_text(sum(entries.values()) / 2**20)
        print(f"  {shelf:<10}{len(entries):>6,}{size:>11}  {cache.SHELVES[shelf]}")
        for folder in sorted(entries, key=entries.__getitem__, reverse=True) if shelves else ():
            print(f"    {folder.name}{size_text(entries[folder] / 2**20):>11}  {cache.title(folder)}".rstrip())
