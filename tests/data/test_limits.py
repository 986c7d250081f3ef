"""Small files that claim or unpack to too much are refused within a gigabyte of memory."""

import gzip
import io
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import polars as pl
import pytest

CAPPED = """
import resource, sys
from ssljax import encoders
from ssljax.data import sources, split
from ssljax.data.tables import reader
from ssljax.types import InputError

used = next(int(l.split()[1]) for l in open("/proc/self/status") if l.startswith("VmData"))
resource.setrlimit(resource.RLIMIT_DATA, (1024 * used + 2**30,) * 2)
for source in sys.argv[1:]:
    try:
        split.split(encoders.encode(sources.read(source)), seed=0)
        print("accepted")
    except InputError as error:
        print(error)
"""


def claiming(path, size):
    """A zip file whose directory gives its one member this size."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("x.npy", b"")
        archive.infolist()[0].file_size = size


def npy_header(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    return header.getvalue()


def png_header(width, height):
    def chunk(content):
        return struct.pack(f">I{len(content)}sI", len(content) - 4, content, zlib.crc32(content))

    size = struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + size) + chunk(b"IDAT")


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is Linux's.")
def test_each_limit_is_named_under_a_memory_cap(tmp_path, idx_folder):
    with (tmp_path / "long.csv").open("wb") as file:
        file.truncate(2**29 + 1)
    (tmp_path / "wide.csv").write_text((",".join(map(str, range(5000))) + ",label\n") * 3)
    (tmp_path / "classes.csv").write_text(
        "v,label\n" + "".join(f"{i % 9},c{i}\n" for i in range(1001))
    )
    pl.select(label=pl.repeat(1, 5_000_001)).write_parquet(tmp_path / "rows.parquet")
    claiming(tmp_path / "bomb.xlsx", 2**30 + 1)
    claiming(tmp_path / "bomb.npz", 2**34 + 1)
    with zipfile.ZipFile(tmp_path / "liar.npz", "w") as archive:
        archive.writestr("x.npy", npy_header((2**20, 2**13)))
    for name in "ab":
        (tmp_path / "pictures" / name).mkdir(parents=True)
        (tmp_path / "pictures" / name / "a.png").write_bytes(png_header(9000, 9000))
    header = struct.pack(">4B3I", 0, 0, 8, 3, 2**20, 100, 100)
    (idx_folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(header + b"1234"))
    expected = {
        "long.csv": "bytes in a table file",
        "wide.csv": "5,001 columns",
        "classes.csv": "1,001 classes",
        "rows.parquet": "5,000,001 rows",
        "bomb.xlsx": "bytes in an unpacked workbook",
        "bomb.npz": "bytes of unpacked arrays",
        "liar.npz": "cannot be read",
        "pictures": "81,000,000 pixels",
        "idx": "it has 4 of 10,485,760,000 values",
    }
    lines = subprocess.check_output([sys.executable, "-c", CAPPED, *expected], cwd=tmp_path)
    for line, words in zip(lines.decode().splitlines(), expected.values(), strict=True):
        assert words in line
