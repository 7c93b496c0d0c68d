"""The cases of cases.toml, as calls that any interface can make."""

import dataclasses
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .inputs import generate_input
from .paths import BENCHMARKS
from .timing import hectad

Options = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """One function with its arguments. The programs in callers/ read it as JSON."""

    function: str
    data: Path | None = None
    options: Options = field(default_factory=dict)
    reading: Options = field(default_factory=dict)
    tables: dict[str, Path] = field(default_factory=dict)
    fits: list[Path] = field(default_factory=list)
    out: str | None = None
    # Whether the function gets the path, or a table that was read before the clock started.
    from_file: bool = False
    # A call is made at least so many times and for so long, unless that passes `max_seconds`.
    runs: int = 3
    seconds: float = 0.05
    max_seconds: float = 1.2

    def has_run_enough(self, times: list[float]) -> bool:
        elapsed_seconds = sum(times)
        return elapsed_seconds >= self.max_seconds or (
            len(times) >= self.runs and elapsed_seconds >= self.seconds
        )


@dataclass(frozen=True)
class Input:
    maker: str
    grows: str
    sizes: list[int]
    settings: Options

    def file(self, size: int, extension: str | None = None) -> Path:
        return generate_input(self.maker, extension or "csv", **self.settings, **{self.grows: size})


@dataclass(frozen=True)
class Case:
    """The top of cases.toml says what each field means."""

    name: str
    call: str
    sizes: list[int]
    grows: str
    input: Input | None = None
    options: Options = field(default_factory=dict)
    reading: Options = field(default_factory=dict)
    format: str | None = None
    out: str | None = None
    tables: dict[str, Input] = field(default_factory=dict)
    fits: list[Options] = field(default_factory=list)
    fitted: Input | None = None
    analysed: bool = False

    @property
    def all_sizes(self) -> list[int]:
        return sorted({size * times for size in self.sizes for times in (1, 10)})

    def build_call(self, size: int) -> Call:
        call = Call(self.call, options=self.options, reading=self.reading, out=self.out)
        if self.input is None:
            return dataclasses.replace(call, options=self.options | {self.grows: size})
        data = self.input.file(size, self.format)
        fitted = self.fitted.file(self.fitted.sizes[-1]) if self.fitted else data
        fits = [Path(f"fit-{size}-{number}.json") for number in range(len(self.fits))]
        for path, options in zip(fits, self.fits):
            hectad("fit", fitted, save=path, **options)
        tables = {option: table.file(size) for option, table in self.tables.items()}
        from_file = self.format is not None or self.analysed
        if self.analysed:
            records, data = data, Path(f"analysis-{data.stem}")
            if not data.exists():
                hectad("analyse", records, out=data)
        return dataclasses.replace(call, data=data, tables=tables, fits=fits, from_file=from_file)


def load() -> list[Case]:
    document = tomllib.loads((BENCHMARKS / "cases.toml").read_text())
    inputs = {
        name: Input(item.pop("maker"), item.pop("grows"), item.pop("sizes"), item)
        for name, item in document["inputs"].items()
    }

    def case(name: str, fields: Options) -> Case:
        fields |= {key: inputs[fields[key]] for key in ("input", "fitted") if key in fields}
        fields["tables"] = {key: inputs[item] for key, item in fields.get("tables", {}).items()}
        if "input" in fields:
            fields = {"sizes": fields["input"].sizes, "grows": fields["input"].grows} | fields
        return Case(name, **fields)

    return [case(name, fields) for name, fields in document["cases"].items()]
