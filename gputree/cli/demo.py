"""gputree demo"""

import shlex
import tempfile
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Any

_N_SOLD, _N_FOR_SALE = 2000, 5
_COMMANDS = (
    "fit houses.csv --target price --key id --cv 10 --holdout 0.2 --out houses.gputree",
    "predict houses.gputree for_sale.csv --keep id,area,district",
)
_FILES = ("houses.csv", "for_sale.csv", "houses.gputree")


def demo(*, folder: Path | None = None) -> None:
    """Fit a tree to made-up house prices, test it and predict with it.

    Parameters
    ----------
    folder
        Keep the tables and the model in this folder.
    """
    from gputree.cli import run
    from gputree.cli.outputs import write_table

    if folder:
        if taken := [name for name in _FILES if (folder / name).exists()]:
            raise ValueError(f"{folder / taken[0]} exists already. Choose another --folder.")
        folder.mkdir(parents=True, exist_ok=True)
    with nullcontext(folder) if folder else tempfile.TemporaryDirectory() as place, chdir(place):
        houses = _houses(_N_SOLD + _N_FOR_SALE)
        write_table(houses[:_N_SOLD], Path("houses.csv"))
        write_table(houses[_N_SOLD:].drop_columns(["price"]), Path("for_sale.csv"))
        print(f"houses.csv has {_N_SOLD:,} made-up sales, with text, dates and empty cells.")
        for command in _COMMANDS:
            print(f"\n$ gputree {command}", flush=True)
            run(shlex.split(command))


def _houses(n: int) -> Any:
    import numpy as np
    import pyarrow as pa

    random = np.random.default_rng(0)
    area = random.integers(35, 220, n)
    district = random.choice(["centre", "harbour", "hills", "suburb"], n)
    built = random.integers(1900, 2024, n)
    garden = random.random(n) < 0.4
    sold = np.datetime64("2020-01-01") + random.integers(0, 1500, n)
    central = np.isin(district, ["centre", "harbour"])
    price = np.where(central, 320 + 210 * (area >= 90), 180 + 110 * (area >= 140))
    price += 90 * (central & (sold >= np.datetime64("2022-03-01"))) + 60 * (garden & ~central)
    return pa.table(
        {
            "id": [f"H{number:04}" for number in range(1, n + 1)],
            "area": area,
            "district": district,
            "built": pa.array(built, mask=random.random(n) < 0.1),
            "garden": garden,
            "sold": sold,
            "price": (price + random.normal(0, 25, n)).round(),
        }
    )
