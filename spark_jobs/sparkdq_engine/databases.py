"""What differs between JDBC databases: drivers, the shapes of URLs, and the quoting of SQL."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote

from sparkdq_engine.secrets import masked


@dataclass(frozen=True)
class Quoting:
    """What a database's SQL has beside the standard's quotes and comments."""

    backslash_escapes: bool = False
    nested_comments: bool = False
    line_comment: str = "--"
    #: A pattern for its other kinds of quoted text, in which nothing is escaped.
    verbatim: str = "(?!)"
    #: Whether backslashes escape in ``E'...'``.
    escape_strings: bool = False


_POSTGRES = Quoting(
    nested_comments=True, verbatim=r"(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)", escape_strings=True
)
_MYSQL = Quoting(backslash_escapes=True, line_comment=r"--(?=\s)|\#", verbatim="`[^`]*`")
_SQL_SERVER = Quoting(nested_comments=True, verbatim=r"\[(?:[^\]]|\]\])*\]")
_ORACLE = Quoting(verbatim=r"(?<!\w)[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(?P<tag>[^\s\[{(<]).*?(?P=tag))'")
_SNOWFLAKE = Quoting(backslash_escapes=True, line_comment="--|//", verbatim=r"\$\$.*?\$\$")
_EVERY_QUOTING = (Quoting(), _POSTGRES, _MYSQL, _SQL_SERVER, _ORACLE, _SNOWFLAKE)
# NO_BACKSLASH_ESCAPES is a setting of the server.
_EITHER_MYSQL = (_MYSQL, Quoting(line_comment=_MYSQL.line_comment, verbatim=_MYSQL.verbatim))


@dataclass(frozen=True)
class Dialect:
    #: The word after ``jdbc:``.
    name: str
    #: Java finds a driver by itself only on the launch class path, where ``--jars`` does not put it.
    driver: str | None = None
    #: Airflow's connection type, which is also OpenLineage's scheme.
    conn_type: str | None = None
    port: int | None = None
    url: str = "jdbc:{name}://{host}:{port}/{database}"
    #: The option that names the database, where the URL's path does not.
    database_option: str | None = None
    #: The ways in which it may read SQL.
    quotings: tuple[Quoting, ...] = _EVERY_QUOTING

    def options(self, host: str, port: int | None, database: str) -> dict[str, str]:
        """The JDBC options that reach this database."""
        host = f"[{host}]" if ":" in host and not host.startswith("[") else host
        url = self.url.format(name=self.name, host=host, port=port or self.port, database=quote(database, safe=""))
        options = {"url": url, "driver": self.driver, self.database_option: database}
        return {name: value for name, value in options.items() if name and value}


DIALECTS = (
    Dialect("postgresql", "org.postgresql.Driver", "postgres", 5432, quotings=(_POSTGRES,)),
    Dialect("redshift", "com.amazon.redshift.Driver", "redshift", 5439),
    Dialect("mysql", "com.mysql.cj.jdbc.Driver", "mysql", 3306, quotings=_EITHER_MYSQL),
    Dialect("mariadb", "org.mariadb.jdbc.Driver", quotings=_EITHER_MYSQL),
    Dialect(
        "sqlserver",
        "com.microsoft.sqlserver.jdbc.SQLServerDriver",
        "mssql",
        1433,
        url="jdbc:sqlserver://{host}:{port}",
        database_option="databaseName",
        quotings=(_SQL_SERVER,),
    ),
    Dialect(
        "oracle",
        "oracle.jdbc.OracleDriver",
        "oracle",
        1521,
        url="jdbc:oracle:thin:@//{host}:{port}/{database}",
        quotings=(_ORACLE,),
    ),
)


def dialect_of(url: str) -> Dialect:
    """A database that is not listed gets a dialect that assumes nothing."""
    name = found[1].lower() if (found := re.match(r"jdbc:([\w-]+):", url)) else "jdbc"
    return next((dialect for dialect in DIALECTS if dialect.name == name), Dialect(name))


@dataclass(frozen=True)
class Address:
    """Where a database is. What the URL does not say is empty."""

    host: str
    port: str
    database: str


_HOST = r"\[[0-9A-Fa-f:.]+\]|[\w.-]+"
_ADDRESS = re.compile(
    rf"(?P<host>{_HOST})(?![\w.-]*=)(?:\\\w+)?(?::(?P<port>\d+)\b)?(?::(?P<sid>[\w.$]+)(?![\w.$]*=))?"
)
_PATH = re.compile(r"[^/?;]*/(?P<database>[\w.$%/-]+)(?![\w.$%/-]*=)")


def address_of(options: Mapping[str, str]) -> Address:
    """The first host of the options' ``url``, with its port and database. No other part can get into these."""
    lowered = {name.lower(): value for name, value in options.items()}
    url = masked(lowered.get("url", ""))
    given = {name.lower(): value for name, value in reversed(re.findall(rf"(\w+) *= *({_HOST})", url))} | lowered

    def named(*names: str) -> str:
        return next((given[name] for name in names if name in given), "")

    # The host follows the two slashes and any login, or Oracle's @.
    start = re.match(r"[^?;(]*?(?://(?:\[(?![0-9A-Fa-f:.]+\]))?(?:[^/?;=@]*@)?|@(?:(?:\w+:)?//)?)", url)
    rest = url[start.end() :] if start else ""
    parts = found.groupdict("") if (found := _ADDRESS.match(rest)) else {}
    path = unquote(found["database"]).strip("/") if (found := _PATH.match(rest)) else ""
    return Address(
        parts.get("host") or named("host", "servername"),
        parts.get("port") or named("port", "portnumber", "dbs_port"),
        path or parts.get("sid") or named("databasename", "database", "dbname", "db", "service_name", "sid"),
    )
