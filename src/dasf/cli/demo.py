"""`dasf demo`."""

from contextlib import chdir
from pathlib import Path
from tempfile import gettempdir
from typing import Annotated

from typer import Option

from dasf.cli.console import say
from dasf.cli.options import ColumnOptions, FitOptions, LayoutOptions, Seed

# Far enough that a model of the source alone fails on the target.
DEGREES = 40

FILES = ("source.csv", "target.csv")


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the two files and the results here.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Adapt between two small made-up files."""
    from dasf.cli.fitting import fit_and_tell, make_request
    from dasf.persist.output import ANOTHER_OUTPUT, check_outputs, scratch_folder, write_files
    from dasf.utils.errors import InputError
    from dasf.workflow.run_folder import OUTPUTS, check_run_folder

    tables = _moons(seed)
    if out is not None:
        check_outputs([out / name for name in FILES], [])
        check_run_folder(out, [])
        for path, content in ((out / name, content) for name, content in tables.items()):
            if path.exists() and path.read_bytes() != content:
                raise InputError(path, "the demo would replace this file.", ANOTHER_OUTPUT)
    say(f"Two interleaved moons. The target is a second sample, turned by {DEGREES} degrees.")
    say(f"$ dasf fit {' '.join(FILES)} --label moon --out .", "bold")
    with scratch_folder(Path(gettempdir())) as folder, chdir(folder):
        files, columns = [Path(name) for name in FILES], ColumnOptions(label="moon")
        write_files({Path(name): content for name, content in tables.items()})
        fit_and_tell(
            make_request(files, None, FitOptions(seed), columns, LayoutOptions()), "auto", Path()
        )
        made = {name: Path(name).read_bytes() for name in (*FILES, *OUTPUTS)}
    if out is None:
        say("To keep the files and read the report, run: dasf demo --out demo")
    else:
        write_files({out / name: content for name, content in made.items()})
        say(f"Wrote {', '.join(made)} in {out}.")


def _moons(seed: int) -> dict[str, bytes]:
    from dasf.datasets import make_rotated_moons
    from dasf.persist.spreadsheet import csv_lines

    shift = make_rotated_moons(DEGREES, random_state=seed)
    samples = (shift.X_source, shift.y_source), (shift.X_target, shift.y_target)
    tables = {}
    for name, (points, labels) in zip(FILES, samples, strict=True):
        rows = zip(*points.round(4).T, (("upper", "lower")[code] for code in labels), strict=True)
        tables[name] = csv_lines([("x", "y", "moon"), *rows])
    return tables
