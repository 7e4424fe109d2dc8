"""Writes files to a folder. Each file's name says which run wrote it, so a re-run can replace just its own."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkdq_engine.spark.files import FileSystem, without_globbing
from sparkdq_engine.storage.fitting import in_order_of, in_types_of
from sparkdq_engine.storage.sinks.base import Writer
from sparkdq_engine.storage.sinks.staging import Staging

FOLDER_FORMATS = ("parquet", "orc", "csv", "json", "avro", "xml", "text")
#: Starts the tag that the indexes of a mapped task share.
SIBLING_TAG = "mapped"
_TYPED_OR_ORDERED = ("parquet", "orc", "avro", "csv")
_WRITTEN_HERE = re.compile(r"part-[0-9a-f]{20}-")


@dataclass
class FolderWriter(Writer):
    #: Goes into the files' names, for readers that choose files without opening them.
    tag: str = "data"

    @cached_property
    def _system(self) -> FileSystem:
        return self.session.files(self.sink.path or "")

    @cached_property
    def _staging(self) -> Staging:
        return Staging(self._system, self.owner, beside=self._replaces_all)

    @property
    def _replaces_all(self) -> bool:
        return self.sink.mode == "overwrite" and not self.sink.partition_by

    def _is_own(self, file: str) -> bool:
        return PurePosixPath(file).name.startswith(f"part-{self.owner}-")

    def prepare(self) -> None:
        system, uri = self._system, self._system.uri
        if system.is_file(uri):
            raise self.refusal("is a file, and a sink is a folder of files")
        if system.exists(f"{uri}/_delta_log"):
            raise self.refusal("is a Delta table; set format: delta")
        is_root = os.path.ismount(uri[5:]) if uri.startswith("file:") else uri.rstrip("/").count("/") < 3
        if self._replaces_all and (
            is_root or (uri.startswith("file:") and f"file:{os.getcwd()}/".startswith(f"{uri}/"))
        ):
            raise self.refusal(
                "is a volume, a bucket or the working folder, which cannot be replaced whole; use a folder in it"
            )
        self._staging.clear_abandoned()
        if not self._replaces_all:
            self._check_others(system.data_files(uri))

    def _check_others(self, files: list[str]) -> None:
        others = [file for file in files if not self._is_own(file)]
        if others and self.sink.mode is None:
            raise self.occupied()
        wanted = [name.lower() for name in self.sink.partition_by]
        for folders in {PurePosixPath(file).parts[:-1] for file in others}:
            if [unquote(folder.partition("=")[0]).lower() for folder in folders] != wanted:
                raise self.refusal(
                    f"holds files that are not partitioned by [{', '.join(wanted)}]; Spark could not read both"
                )

    def _like_the_others(self, frame: DataFrame) -> DataFrame:
        """The files of one folder must agree, as Spark reads them all by one of them."""
        sink, uri = self.sink, self._system.uri
        files = [] if self._replaces_all or sink.format not in _TYPED_OR_ORDERED else self._system.data_files(uri)
        other = next((file for file in files if not self._is_own(file)), None)
        is_plain_report = self.role == "report" and not sink.columns and not sink.transformations
        if other is None or (is_plain_report and _WRITTEN_HERE.match(PurePosixPath(other).name)):
            return frame
        reader = self.spark.read.format(sink.format or "").options(header=True).options(**sink.options)
        stored = reader.load(without_globbing(f"{uri}/{other}"))
        if sink.format != "csv":
            nested = {name.lower(): kind for name, kind in stored.dtypes if "<" in kind}
            if changed := [name for name, kind in frame.dtypes if nested.get(name.lower(), kind) != kind]:
                raise self.refusal(f"holds {changed[0]} with another type; write to a new folder")
            return in_types_of(frame, stored.schema, sink.label)
        if (sink.option("header") or "true").lower() != "true" or not stored.columns:
            return frame
        return in_order_of(frame, [*stored.columns, *sink.partition_by], sink.label)

    def stage(self, frame: DataFrame) -> int:
        frame = self._like_the_others(frame)
        self._staging.open()
        if self.sink.format in ("parquet", "orc"):
            self.writer(frame).save(self._staging.new)
            # The footers tell, for less than counting each row on its way.
            staged = self.spark.read.format(self.sink.format).schema(StructType()).options(**self.sink.options)
            return staged.option("recursiveFileLookup", True).load(without_globbing(self._staging.new)).count()
        seen = Observation()
        self.writer(frame.observe(seen, F.expr("count(*) AS rows"))).save(self._staging.new)
        return int(seen.get["rows"])

    def publish(self) -> None:
        system, uri, staging = self._system, self._system.uri, self._staging
        staging.confirm_intact()
        existing = [] if self._replaces_all else system.data_files(uri)
        self._check_others(existing)
        staged = [PurePosixPath(file) for file in system.data_files(staging.new)]
        partitions = sorted({"/".join(file.parts[:-1]) for file in staged})
        overwrites = self.sink.mode == "overwrite"
        for partition in [] if overwrites else partitions:
            system.make_folder(f"{uri}/{partition}")
        for number, file in enumerate(staged):
            name = f"part-{self.owner}-{staging.attempt}-{self.tag}-{number:05}{''.join(file.suffixes)}"
            system.move(f"{staging.new}/{file}", f"{staging.new if overwrites else uri}/{file.with_name(name)}")
        for partition in [""] if self._replaces_all else partitions if overwrites else []:
            staging.swap_in(partition, self._spare_siblings)
        for earlier in map(PurePosixPath, filter(self._is_own, existing)):
            system.delete(f"{uri}/{earlier}")
            for folder in list(earlier.parents)[:-1]:
                system.delete_if_empty(f"{uri}/{folder}")
        if not self._replaces_all and not system.exists(f"{uri}/_SUCCESS"):
            system.write(f"{uri}/_SUCCESS", b"")

    def _spare_siblings(self, replaced: str) -> None:
        if self.tag.startswith(SIBLING_TAG) and any(
            f"-{self.tag}-" in file and not self._is_own(file) for file in self._system.data_files(replaced)
        ):
            raise self.refusal("holds the rows of another index of this task; give each its own path, or append")

    def discard(self) -> None:
        self._staging.close()
