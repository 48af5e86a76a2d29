"""The `tensorviz` command. Everything heavy is imported by the subcommand that needs it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import tensorviz as tv
from tensorviz.errors import InputError, counts_in, optional


class _Commands(click.Group):
    """Opens the dashboard when no subcommand is named, and reports bad input in one line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, "--help", "-h", "--version"):
            args = ["dashboard", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error
        except (InputError, MemoryError) as error:
            raise click.ClickException(" ".join(str(error).split())) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(tv.__version__)
def main() -> None:
    """Find and show the structure in multiway data.

    Without a command, `tensorviz [FILE] [--port N] [--no-browser]` opens the dashboard.
    """


def _listed(context: Any, option: Any, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _connect(context: Any, option: Any, address: str | None) -> str | None:
    if address is not None:
        distributed = optional("distributed", "dask")
        try:
            context.with_resource(distributed.Client(address, timeout=10))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Check the address, such as "
                "tcp://host:8786, and that `dask scheduler` runs there."
            ) from error
    return address


def _options(*options: Callable) -> Callable:
    def decorate(command: Callable) -> Callable:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_decimal = click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
_seed = click.option("--seed", type=int, default=0, show_default=True)
_large = _options(
    click.option(
        "--lazy/--in-memory",
        default=None,
        help="Leave FILE on the disk, to be read in chunks.  [default: if it is too large]",
    ),
    click.option(
        "--scheduler", metavar="ADDRESS", callback=_connect, help="Work on this Dask cluster."
    ),
)
_reading = _options(
    _large,
    click.option("--variable", help="The tensor or sheet to take, if FILE holds several."),
    click.option("--names", callback=_listed, help="New names for the modes, listed with commas."),
    click.option(
        "--metadata", multiple=True, metavar="MODE=TABLE", help="Attach a table to a mode."
    ),
    click.option(
        "--modes", callback=_listed, help="Table: the columns, such as from,to,time:hour."
    ),
    click.option("--value", help="Table: the column that holds the values."),
    click.option("--events", flag_value=True, default=None, help="Table: count the rows."),
    click.option(
        "--absent", type=click.Choice(["zero", "missing"]), help="Table: what no row means."
    ),
    click.option(
        "--repeats", type=click.Choice(["sum", "mean"]), help="How to join repeated rows."
    ),
    _decimal,
    click.option("--day-first", type=bool, metavar="yes|no", help="Whether 01/02 is in February."),
    click.option("--index-base", type=int, help=".tns: whether indices count from 0 or 1."),
    click.option("--align", help="NWB: the trials' column to align to."),
    click.option(
        "--window", type=float, nargs=2, help="NWB: seconds before and after, as -0.2 0.4."
    ),
    click.option("--bin-width", type=float, help="NWB: seconds in a bin.  [default: 0.02]"),
)
_fitting = _options(
    click.option("--loss", default="gaussian", show_default=True, help="Such as poisson or huber."),
    click.option("--solver", default="auto", show_default=True, help="Such as als, lbfgs or adam."),
    click.option(
        "--nonnegative",
        is_flag=False,
        flag_value="all",
        metavar="[MODES]",
        help="Keep factors nonnegative: all of them, or those of the modes listed with commas.",
    ),
    click.option("--starts", type=int, help="How many starts to try."),
    _seed,
)
_writing = _options(
    click.option("--out", help="Write the result as .nc, .csv, .xlsx or .mat."),
    click.option("--checkpoint", metavar="FILE", help="Keep progress here, and resume from it."),
    click.option("--report", help="Write a report as .html."),
)


@main.command()
@click.argument("file", required=False)
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 5006, or any free port]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--address", default="127.0.0.1", help="Serve a class at this address, with limits.")
@click.option(
    "--folder",
    type=click.Path(True, False, path_type=Path),
    help="With --address: the folder whose files visitors may open.",
)
@_reading
def dashboard(
    file: str | None,
    port: int | None,
    no_browser: bool,
    address: str,
    folder: Path | None,
    **options: Any,
) -> None:
    """Open the dashboard on FILE, which holds data or a saved result, or on a simulated example."""
    from tensorviz.dashboard.server import serve

    serve(file, _for_load(options), port, not no_browser, address, folder)


@main.command()
@click.argument("file")
@click.option("--rank", "-r", type=int, required=True, help="The number of components.")
@_options(_fitting, _writing, _reading)
def fit(file: str, rank: int, out: str | None, report: str | None, **options: Any) -> None:
    """Decompose the tensor in FILE and print a summary."""
    settings, options = _for_fit(options), _for_load(options)
    inputs = [file, *options.get("metadata", {}).values()]
    _deliver(lambda: tv.decompose(tv.load(file, **options), rank, **settings), inputs, out, report)


@main.command()
@click.argument("file")
@click.option("--ranks", default="1-10", show_default=True, help="Such as 1-10 or 2,4,8.")
@click.option("--holdout", default=0.1, show_default=True, help="The share of entries held out.")
@_options(_fitting, _writing, _reading)
def sweep(
    file: str, ranks: str, holdout: float, out: str | None, report: str | None, **options: Any
) -> None:
    """Fit several ranks to the tensor in FILE, and suggest one."""
    settings, options = _for_fit(options), _for_load(options)
    settings["holdout"] = holdout
    inputs, listed = [file, *options.get("metadata", {}).values()], counts_in("--ranks", ranks)
    _deliver(lambda: tv.sweep(tv.load(file, **options), listed, **settings), inputs, out, report)


@main.command()
@click.argument("file")
@click.option("--components", "-k", required=True, help="A count, or a range such as 1-8.")
@click.option("--columns", callback=_listed, help="The columns to use.  [default: all numbers]")
@click.option("--drop-missing", is_flag=True, help="Leave out rows with missing values.")
@click.option("--order", type=int, default=3, show_default=True, help="The order of the moment.")
@click.option(
    "--solver", default="auto", help="auto, debiased, em, explicit, implicit or stochastic."
)
@_options(_decimal, _seed, _writing, _large)
def mixture(
    file: str, components: str, out: str | None, report: str | None, **options: Any
) -> None:
    """Find Gaussian clusters among the points in FILE, one a row."""
    counts = counts_in("--components", components)
    reading = {name: options.pop(name) for name in ("columns", "decimal")}
    reading["lazy"] = _laziness(options)
    wanted = counts if len(counts) > 1 else counts[0]
    _deliver(
        lambda: tv.fit_mixture(tv.load_points(file, **reading), wanted, **options),
        [file],
        out,
        report,
    )


def _for_fit(options: dict[str, Any]) -> dict[str, Any]:
    """Take the settings of a fit out of the options."""
    text = options.pop("nonnegative")
    modes = [int(k) if k.isdecimal() else k for k in re.split(r"\s*,\s*", text or "")]
    settings = {
        name: options.pop(name) for name in ("loss", "solver", "starts", "seed", "checkpoint")
    }
    settings["nonnegative"] = text == "all" if text in (None, "all") else modes
    return {name: value for name, value in settings.items() if value is not None}


def _laziness(options: dict[str, Any]) -> bool | None:
    """On a cluster it is the workers that read the file."""
    lazy, scheduler = options.pop("lazy"), options.pop("scheduler")
    return True if lazy is None and scheduler else lazy


def _for_load(options: dict[str, Any]) -> dict[str, Any]:
    options["lazy"] = _laziness(options)
    if not all("=" in pair for pair in options["metadata"]):
        raise InputError("--metadata takes a mode and a file, as in trial=trials.csv.")
    options["metadata"] = dict(pair.split("=", 1) for pair in options["metadata"]) or None
    return {name: value for name, value in options.items() if value is not None}


def _deliver(
    work: Callable[[], Any], inputs: list[str], out: str | None, report: str | None
) -> None:
    """Check where the outputs go before the work, so that a mistake costs no time and no file."""
    for given, suffixes in ((out, (".nc", ".csv", ".xlsx", ".mat")), (report, (".html", ".htm"))):
        if given is None:
            continue
        path = Path(given).expanduser().resolve()
        if path.suffix.lower() not in suffixes or not path.parent.is_dir():
            raise InputError(
                f"Cannot write {given}. Name a {' or '.join(suffixes)} file in an existing folder."
            )
        for source in (Path(name).expanduser() for name in inputs):
            if source.exists() and any(
                k.exists() and k.samefile(source) for k in (path, path.parent)
            ):
                raise InputError(f"Writing {given} would change the input. Choose another place.")
    click.echo(result := work())
    if out is not None:
        tv.export(result, out)
    if report is not None:
        tv.report(result, report)
