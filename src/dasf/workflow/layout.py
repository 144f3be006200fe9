"""How each file of a run is laid out, and advice that fits a run of several files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from dasf.encode.inference import as_list
from dasf.read.options import ReadOptions, decimal_mark
from dasf.utils.errors import InputError, Message, Option, Phrase, counted

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_TYPES = {"header": bool | np.bool_, "skip_rows": Integral, "skip_footer": Integral}
_FOR_EACH = "If the files differ, give it for each file in turn, with 0 for none."


@dataclass(frozen=True)
class Layout:
    """The values given for each field of `ReadOptions`: one for all files, or one for each."""

    values: dict[str, list[Any]]

    @classmethod
    def given(cls, **options: Any) -> "Layout":
        """From keywords, each of which is None, a value or a list of values."""
        values = {name: each for name, value in options.items() if (each := as_list(value))}
        for name, each in values.items():
            for value in each:
                wrong = not isinstance(value, _TYPES.get(name, str))
                if value is not None and (wrong or (isinstance(value, Integral) and value < 0)):
                    raise InputError(Option(name, value), "this is not a value that it takes.")
        return cls(values)

    def for_files(
        self, n_files: int, *, header: bool = True, with_sheet: bool = False
    ) -> list[ReadOptions]:
        """The options of each file, then those of the sheet of target labels.

        A value given once is for all files but the sheet, which is usually one that we wrote.
        """
        chosen: list[dict[str, Any]] = [{"header": header} for _ in range(n_files)]
        chosen.append({"skip_footer": 0})
        for name, values in self.values.items():
            if len(values) not in (1, n_files, n_files + with_sheet):
                cause = f"it is given {len(values)} times for {counted(n_files, 'file')}."
                raise InputError(Option(name), cause, "Give it once, or once for each file.")
            each = values * n_files if len(values) == 1 else values
            for options, value in zip(chosen, each, strict=False):
                if name == "decimal":
                    value = decimal_mark(value)
                if value is not None:
                    options[name] = _SEPARATORS.get(value, value) if name == "separator" else value
        return [ReadOptions(**options) for options in chosen]

    def of_file(self, place: int) -> list[Option]:
        """The options that read the file at `place` again, alone."""
        chosen = {name: each[place % len(each)] for name, each in self.values.items()}
        return [Option(name, value) for name, value in chosen.items() if value is not None]

    def advice(self, error: InputError, files: Sequence[str]) -> Phrase:
        """How to skip lines of one file only, since `error`'s remedy as it stands cuts them all."""
        offered = [option.name for option in error.remedy.options]
        if self._once("skip_rows") and {"header", "skip_rows"} & set(offered):
            template = "Note that {}, given once, holds for every file. {}"
            return Message(template, Option("skip_rows"), _FOR_EACH)
        skips = [name for name in offered if name.startswith("skip_")]
        if skips and "header" not in offered and str(error.origin) in files:
            each = [int(file == str(error.origin)) for file in files]
            return Message("To skip one line of this file alone: {}", Option(skips[0], each))
        return ""

    def warnings(self, options: Sequence[ReadOptions]) -> Iterator[Phrase]:
        """Skips that may have been meant for a source, and cost the target rows."""
        template = "{} is given once, so the target, like every file, lost {} at its {}. {}"
        if count := self._once("skip_footer"):
            yield Message(template, Option("skip_footer"), counted(count, "row"), "end", _FOR_EACH)
        # With a header, a line too many is the header, whose loss is an error.
        if (count := self._once("skip_rows")) and not all(one.header for one in options):
            yield Message(template, Option("skip_rows"), counted(count, "line"), "start", _FOR_EACH)

    def _once(self, name: str) -> int:
        counts = self.values.get(name, [])
        return counts[0] if len(counts) == 1 else 0
