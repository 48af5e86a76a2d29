"""Parquet files and folders of them, whole or one row group at a time."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from tensorviz.errors import optional
from tensorviz.memory import check_memory


def is_folder(path: Path) -> bool:
    """Whether it holds the parts of one table, as Dask, Spark and Arrow write them."""
    return any(chain(path.glob("part*.parquet"), path.glob("*=*/*.parquet")))


class Parquet:
    def __init__(self, path: Path) -> None:
        arrow = optional("pyarrow.dataset", "parquet")
        self.schema = arrow.dataset(str(path), partitioning="hive").schema
        texts = [field.name for field in self.schema if "string" in str(field.type)]
        form = arrow.ParquetFileFormat(dictionary_columns=texts)
        self._dataset = arrow.dataset(str(path.resolve()), format=form, partitioning="hive")
        self.shape = (self._dataset.count_rows(), len(self.schema))

    def head(self, count: int) -> pd.DataFrame:
        alone = {"batch_readahead": 0, "fragment_readahead": 0, "use_threads": False}
        return _frame(self._dataset.head(count, **alone))

    def whole(self) -> pd.DataFrame:
        cure = "Pass lazy=True (--lazy) to read it in chunks."
        check_memory(8.0 * self.shape[0] * self.shape[1], "Its table", cure)
        return _frame(self._dataset.to_table())

    def row_groups(self) -> list["RowGroup"]:
        files, schema = self._dataset.get_fragments(), self._dataset.schema
        groups = (RowGroup(part, schema) for file in files for part in file.split_by_row_group())
        return [group for group in groups if group.count]


class RowGroup:
    def __init__(self, fragment: Any, schema: Any) -> None:
        self._fragment, self._schema = fragment, schema
        self.count = fragment.row_groups[0].num_rows

    def read(self, columns: Sequence[str]) -> pd.DataFrame:
        table = self._fragment.to_table(self._schema, list(columns), use_threads=False)
        return table.to_pandas(ignore_metadata=True, split_blocks=True, use_threads=False)


def _frame(table: Any) -> pd.DataFrame:
    frame = table.to_pandas()
    named = any(name and name != "__null_dask_index__" for name in frame.index.names)
    return frame.reset_index(drop=not named).rename(columns=str)
