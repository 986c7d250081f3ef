"""The largest inputs that ssljax takes. Each is checked before the memory is spent."""

from ssljax.types import InputError

LIMITS = {
    "bytes in a table file": 2**29,
    "bytes in an unpacked workbook": 2**30,
    "bytes of unpacked arrays": 2**34,
    "rows": 5_000_000,
    "rows in a large file": 50_000_000,
    "columns": 4096,
    "values (rows times features)": 2**29,
    "classes": 1000,
    "pixels in an image": 80_000_000,
}


def require_within(count: int, what: str, where: object) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"{where} has {count:,} {what}, and the limit is {LIMITS[what]:,}. Use a part of it."
        )
