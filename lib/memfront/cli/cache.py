"""`memfront cache`: show or clear the cache."""

from typing import Annotated

import typer

from memfront.cli import options
from memfront.core.errors import unknown

app = typer.Typer()


@app.command()
def cache(
    action: Annotated[
        str,
        typer.Argument(metavar="[show|clear]", help="Whether to count the results or remove them."),
    ] = "show",
    paper: Annotated[str | None, typer.Option(help="Clear only this paper's results.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show or clear the cache of results. MEMFRONT_CACHE moves it."""
    from memfront.core import cache, paths
    from memfront.core.fingerprints import PAPERS

    if action not in ("show", "clear"):
        raise unknown("action", action, ["show", "clear"])
    if paper not in (None, *PAPERS):
        raise unknown("paper", paper, PAPERS)
    removed = cache.clear(paper or "*") if action == "clear" else None
    usage = cache.usage()
    if as_json:
        options.print_json({"folder": paths.cache(), "papers": usage, "removed": removed or 0})
        return
    print(f"Cache: {paths.cache()}")
    if removed is not None:
        print(f"Removed {removed:,} results.")
    for name, held in usage.items():
        print(f"  {name:8} {held['entries']:7,} results {held['bytes'] / 1e6:9.1f} MB")
    if not usage:
        print("It is empty.")
