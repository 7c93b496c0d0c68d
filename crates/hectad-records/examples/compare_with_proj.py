"""Lists the EPSG codes whose conversion to WGS84 differs from PROJ's by more than 50 m.

It needs pyproj, and rewrites src/grid/inaccurate_epsg_codes.txt:

    cargo build -p hectad-records --example unproject
    python3 crates/hectad-records/examples/compare_with_proj.py target/debug/examples/unproject
"""

import math
import subprocess
import sys
import textwrap
from pathlib import Path

import pyproj
from pyproj.aoi import AreaOfUse
from pyproj.database import query_crs_info
from pyproj.enums import PJType

MAX_ERROR_METRES = 50
OUTPUT_PATH = Path(__file__).parent.parent / "src/grid/inaccurate_epsg_codes.txt"

Point = tuple[float, float]


def run_converter(lines: list[str]) -> list[str]:
    result = subprocess.run(
        [sys.argv[1]], input="\n".join(lines), capture_output=True, text=True, check=True
    )
    return result.stdout.splitlines()


def sample_area(area: AreaOfUse) -> list[Point]:
    """The centre of an area of use, and a point halfway to its north-east corner."""
    width = (area.east - area.west) % 360 or 360
    return [
        (
            (area.west + width * fraction + 180) % 360 - 180,
            area.south + (area.north - area.south) * fraction,
        )
        for fraction in (0.5, 0.75)
    ]


def main() -> None:
    pyproj.network.set_network_enabled(False)
    types = [PJType.PROJECTED_CRS, PJType.GEOGRAPHIC_2D_CRS]
    systems = query_crs_info("EPSG", types, allow_deprecated=True)
    areas = {int(system.code): system.area_of_use for system in systems if system.area_of_use}
    replies = run_converter([f"{code} 0 0" for code in areas])
    codes = [code for code, reply in zip(areas, replies, strict=True) if reply]
    cases: list[tuple[int, Point, Point]] = []
    inaccurate_codes: set[int] = set()
    for code in codes:
        try:
            transformer = pyproj.Transformer.from_crs(4326, code, always_xy=True)
        except pyproj.exceptions.ProjError:
            inaccurate_codes.add(code)
            continue
        cases += [
            (code, point, transformer.transform(*point)) for point in sample_area(areas[code])
        ]
    replies = run_converter([f"{code} {x} {y}" for code, _, (x, y) in cases])
    ellipsoid = pyproj.Geod(ellps="WGS84")
    for (code, expected, position), reply in zip(cases, replies, strict=True):
        longitude, latitude, is_in_area = reply.split()
        error_metres = ellipsoid.inv(*expected, float(longitude), float(latitude))[2]
        if math.isnan(error_metres) or error_metres > MAX_ERROR_METRES:
            inaccurate_codes.add(code)
        elif is_in_area == "false" and max(map(abs, position)) > 360:
            print(f"EPSG:{code}: {position} is outside the estimated area of use")
    header = f"# Written by examples/compare_with_proj.py with PROJ {pyproj.proj_version_str}.\n"
    OUTPUT_PATH.write_text(
        header + textwrap.fill(" ".join(map(str, sorted(inaccurate_codes))), 120) + "\n"
    )
    print(f"{len(inaccurate_codes)} of {len(codes)} codes differ by more than {MAX_ERROR_METRES} m")


if __name__ == "__main__":
    main()
