"""`dasf predict`. Nothing here imports Numba or the code that fits."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, BinaryIO

from typer import Argument, Option

from dasf.cli.console import progress_bars, say
from dasf.cli.options import IdColumn, Ignore, Jobs, Layout, ModelFile, Scheduler
from dasf.io.errors import InputError
from dasf.progress import track

if TYPE_CHECKING:
    from dasf.io.predictions import Job, Tally


def predict(
    model: ModelFile,
    file: Annotated[
        Path, Argument(metavar="FILE", help="The file to label, or a folder of Parquet files.")
    ],
    *,
    out: Annotated[Path, Option(metavar="CSV", help="Where to write the predictions.")],
    id_column: IdColumn = None,
    ignore: Ignore = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    layout: Layout,
) -> None:
    """Label a file of any length with a saved model."""
    from dasf.cli.account import tell_tally
    from dasf.cli.cluster import on_cluster
    from dasf.cli.inputs import make_job
    from dasf.io.model_file import load
    from dasf.io.output import check_outputs, replacing
    from dasf.io.predictions import parquet_files
    from dasf.io.spreadsheet import check_csv_name

    files = parquet_files(file) if file.is_dir() else [file]
    check_outputs([out], [model, *files])
    check_csv_name(out)
    job = make_job(load(model), layout, id_column, ignore)
    with on_cluster(scheduler), progress_bars() as status, replacing(out) as output:
        status("Predicting")
        if file.is_dir():
            tally = _predict_folder(job, file, files, out, output, jobs, scheduler is not None)
        elif scheduler is not None:
            raise InputError(
                file, "--scheduler shares out a folder of Parquet files, not one file."
            )
        else:
            tally = job.write(file, output, progress=lambda n: status(f"Predicted {n:,} rows"))
    tell_tally(file, tally)
    say(f"Wrote {out}.")


def _predict_folder(
    job: "Job",
    folder: Path,
    files: list[Path],
    out: Path,
    output: BinaryIO,
    jobs: int | None,
    on_cluster: bool,
) -> "Tally":
    """Each file becomes a part beside `out`, so no process holds more than a chunk of rows."""
    from joblib import Parallel, cpu_count, delayed

    from dasf.io.predictions import Tally

    # Processes, not parallel_map's threads: reading and writing cells holds the GIL.
    n_jobs = -1 if on_cluster else min(jobs or cpu_count(), len(files))
    with TemporaryDirectory(prefix=".dasf-", dir=out.resolve().parent) as scratch:
        parts = [Path(scratch, f"{number}.csv") for number in range(len(files))]
        total, errors = Tally(), list[InputError]()
        # After a bad file no new one starts, but those begun must end before their folder goes.
        results = Parallel(n_jobs, return_as="generator", batch_size=1)(
            delayed(_write_part)(job, path.absolute(), path.relative_to(folder).as_posix(), part)
            for path, part in zip(files, parts, strict=True)
            if not errors
        )
        for result in track(results, "Files", len(files)):
            if isinstance(result, InputError):
                errors.append(result)
            else:
                total += result
        if errors:
            raise errors[0]
        header = None
        for path, part in zip(files, parts, strict=True):
            if not part.exists():
                raise InputError(out, "its folder must be one that the workers share.")
            with part.open("rb") as lines:
                own = lines.readline()
                if own and header is None:
                    output.write(header := own)
                elif own and own.lower() != (header or b"").lower():
                    raise InputError(path, "some files of its folder have the id column, not all.")
                shutil.copyfileobj(lines, output)
            part.unlink()
    if total.rows == 0:
        raise InputError(folder, "its files have no rows of data.")
    return total


def _write_part(job: "Job", path: Path, name: str, part: Path) -> "Tally | InputError":
    try:
        return job.write_part(path, name, part)
    except InputError as error:
        return error
