"""Seeded tables. Each value is a hash of its row number, so any machine makes the same rows."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from benchmarks.paths import DATA

SEED = 20_270_101
CUSTOMERS = 500_000
STATUSES = ("placed", "paid", "packed", "shipped", "delivered", "returned")
COUNTRIES = ("US", "GB", "DE", "FR", "BR", "IN", "JP", "CA", "AU", "MX", "ES", "IT")
_NAMES = ("ana", "bruno", "chen", "divya", "emma", "farid", "grace", "hiro", "ines", "jamal", "kate", "luis")
_SURNAMES = ("silva", "smith", "wang", "patel", "mueller", "garcia", "tanaka", "rossi", "martin", "okafor")
_DOMAINS = ("example.com", "mail.example.org", "example.net", "shop.example.com")
_PRIME = 2_654_435_761


@dataclass(frozen=True)
class Dataset:
    """A Parquet table whose columns are SQL expressions over the row number `id`."""

    name: str
    rows: int
    columns: dict[str, str]
    files: int = 4

    @property
    def path(self) -> Path:
        """Named after the recipe, so that a changed recipe never meets old files."""
        return DATA / f"{self.name}-{self.rows}-{hashlib.sha256(repr(self).encode()).hexdigest()[:8]}"

    @property
    def exists(self) -> bool:
        return (self.path / "_SUCCESS").exists()

    def make(self, spark: SparkSession) -> None:
        if not self.exists:
            numbers = spark.range(self.rows, numPartitions=self.files)
            table = numbers.selectExpr(*(f"{sql} AS {name}" for name, sql in self.columns.items()))
            table.write.parquet(str(self.path), mode="overwrite")

    def read(self, spark: SparkSession) -> DataFrame:
        return spark.read.parquet(str(self.path))


def draw(salt: str, below: int, row: str = "id") -> str:
    """A whole number from 0 up to `below`; draws with different salts are independent."""
    return f"pmod(xxhash64({row}, '{salt}', {SEED}), {below})"


def pick(salt: str, values: tuple[str, ...]) -> str:
    return f"elt(int({draw(salt, len(values))}) + 1, {', '.join(map(repr, values))})"


def spoil(salt: str, good: str, *faults: tuple[int, str]) -> str:
    """`good`, except that each fault `(n, sql)` replaces it in about one row of n."""
    cases = " ".join(f"WHEN {draw(f'{salt} {n}', n)} = 0 THEN {sql}" for n, sql in faults)
    return f"CASE {cases} ELSE {good} END"


def shuffled_key(salt: str, rows: int) -> str:
    """Every number below `rows` in scattered order, with about one row in 20,000 taking another's."""
    return spoil(salt, f"pmod(id * {_PRIME}, {rows})", (20_000, draw(f"{salt} twin", rows)))


def orders(rows: int, files: int = 4) -> Dataset:
    mailbox = f"concat({pick('name', _NAMES)}, '.', {pick('surname', _SURNAMES)}, {draw('mailbox', 100_000)})"
    email = f"concat({mailbox}, '@', {pick('domain', _DOMAINS)})"
    sku = f"concat('SKU-', lpad({draw('sku', 5_000)}, 5, '0'))"
    price = spoil("price", f"({draw('price', 49_900)} + 100) / 100", (3_000, "-1"))
    columns = {
        "order_id": f"1000000 + {shuffled_key('order', rows)}",
        "customer_id": spoil("customer", draw("customer", CUSTOMERS), (1_000, "NULL")),
        "email": spoil("email", email, (500, "NULL"), (300, mailbox)),
        "sku": spoil("sku", sku, (1_000, "'unknown'")),
        "status": spoil("status", pick("status", STATUSES), (2_000, "'lost'")),
        "country": spoil("country", pick("country", COUNTRIES), (700, "NULL"), (1_500, "'XX'")),
        "quantity": f"int({spoil('quantity', draw('quantity', 20) + ' + 1', (800, '0'), (5_000, 'NULL'))})",
        "unit_price": f"CAST({price} AS DECIMAL(10, 2))",
        "amount": spoil("amount", f"{draw('amount', 500_000)} / 100", (2_500, "NULL"), (4_000, "99999.0D")),
        "discount": f"{draw('discount', 50)} / 100",
        "ordered_at": f"timestamp_seconds(1767225600 + {draw('time', 365 * 86_400)})",
    }
    return Dataset("orders", rows, columns, files)


def order_lines(rows: int) -> Dataset:
    line = shuffled_key("line", rows)
    columns = {
        "line_id": f"1000000 + {shuffled_key('line id', rows)}",
        "tracking_code": f"concat('TRK-', lpad(hex(xxhash64({shuffled_key('tracking', rows)})), 16, '0'))",
        "order_id": f"1000000 + {line} DIV 4",
        "line_number": f"int({line} % 4) + 1",
        "customer_id": spoil("customer", draw("customer", CUSTOMERS), (2_000, f"{CUSTOMERS} + id")),
    }
    return Dataset("order_lines", rows, columns)


def customers() -> Dataset:
    return Dataset("customers", CUSTOMERS, {"id": f"pmod(id * {_PRIME}, {CUSTOMERS})"}, files=1)


def measurements(rows: int, width: int) -> Dataset:
    """Integers and doubles from 0 to 1,000. Half of the columns have nulls, and a third have values beyond that."""
    columns = {}
    for index in range(width):
        name = f"m{index}"
        value = f"{draw(name, 100_000)} / 100" if index % 4 < 2 else f"int({draw(name, 1_000)})"
        faults = [fault for every, fault in ((2, (20_000, "NULL")), (3, (30_000, "5000"))) if index % every == 0]
        columns[name] = spoil(name, value, *faults) if faults else value
    return Dataset("measurements", rows, columns)
