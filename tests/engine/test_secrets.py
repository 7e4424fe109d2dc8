"""Finding and hiding secrets. Nothing here starts Spark."""

from datetime import datetime, timezone

import pytest

from sparkdq_engine.databases import Address, address_of
from sparkdq_engine.profiling import suggest_suite
from sparkdq_engine.profiling.model import Profile
from sparkdq_engine.secrets import Secrets, masked, secrets_in
from sparkdq_engine.suite import load_suite

#: Each URL with its password, which always holds "zq", and its host, port and database.
URLS = [
    ("jdbc:postgresql://db:5432/shop?user=me&password=zq;zq&ssl=true", "zq;zq", "db 5432 shop"),
    ("jdbc:postgresql://db/shop?sslpassword=zq%40zq", "zq@zq", "db  shop"),
    ("jdbc:postgresql://[::1]:5432,other:5432/shop?secret=zq", "zq", "[::1] 5432 shop"),
    ("jdbc:mysql://me:zq@zq/zq@db:3306/shop", "zq@zq/zq", "db 3306 shop"),
    ("jdbc:mysql://me:zq@db:3306,you:zqzq@other:3306/shop", "zqzq", "db 3306 shop"),
    ("jdbc:mysql://(host=db,port=3306,user=me,password=zq)/shop", "zq", "db 3306 shop"),
    ("jdbc:mysql://address=(host=db)(port=3306)(password=zq)(user=me)/shop", "zq", "db 3306 shop"),
    ("jdbc:mysql:loadbalance://db:3306,other:3306/shop?password1=zq", "zq", "db 3306 shop"),
    ("jdbc:sqlserver://db:1433;password={zq;zq}}zq};databaseName=shop", "zq;zq}zq", "db 1433 shop"),
    ("jdbc:sqlserver://db\\sales;Password = zq zq@zq&zq;database=shop", "zq zq@zq&zq", "db  shop"),
    ("jdbc:sqlserver://;serverName=db;portNumber=1;accessToken=zq", "zq", "db 1 "),
    ("jdbc:oracle:thin:app/zq@//db:1521/shop", "zq", "db 1521 shop"),
    ('jdbc:oracle:thin:app/"zq@//zq"@db:1521:shop', "zq@//zq", "db 1521 shop"),
    ("jdbc:oracle:oci:app/zq@(DESCRIPTION=(ADDRESS=(HOST=db)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=shop)))", "zq", "db 1521 shop"),
    ("jdbc:teradata://db/DATABASE=shop,DBS_PORT=1025,USER=me,PASSWORD=zq;zq,TMODE=ANSI", "zq;zq", "db 1025 shop"),
    ("jdbc:teradata://db/PASSWORD='zq,zq',DATABASE=shop", "zq,zq", "db  shop"),
    ("jdbc:db2://db:50000/shop:password=zq,zq;user=me;", "zq,zq", "db 50000 shop"),
    ("jdbc:db2://db:50000/shop:user=me;apiKey=zq;", "zq", "db 50000 shop"),
    ("jdbc:snowflake://acme.example/?db=shop&private_key_base64=zq==", "zq==", "acme.example  shop"),
    ("jdbc:databricks://db:443/shop;AuthMech=3;UID=token;PWD=zq", "zq", "db 443 shop"),
    ("jdbc:redshift:iam://db:5439/shop?AccessKeyID=zq&SecretAccessKey=zq/zq", "zq/zq", "db 5439 shop"),
    ("jdbc:sap://db:30015/?databaseName=shop&password=zq", "zq", "db 30015 shop"),
    ("s3a://AKIA:zq/zq+zq@lake/orders", "zq/zq+zq", None),
    ("mongodb+srv://me:zq@db/shop", "zq", None),
    ("https://zq@host/data.csv", "zq", None),
    ("wasbs://box@account.example/a?sv=2024&sig=zq%3D", "zq=", None),
    ('org.apache.kafka.PlainLoginModule required username="me" password="zq zq";', "zq zq", None),
    ('{"client_email": "me", "private_key": "zq"}', "zq", None),
]  # fmt: skip


@pytest.mark.parametrize(("url", "password", "address"), URLS)
def test_a_password_is_found_in_every_form_of_url(url, password, address):
    assert password in secrets_in({"url": url})
    assert "zq" not in masked(url)
    secrets = Secrets()
    secrets.add_options({"url": url})
    hidden = secrets.hide(f"No driver for {url} here, nor login with {password}.")
    assert "zq" not in hidden
    assert hidden.endswith("here, nor login with ***.")
    if address:
        assert address_of({"URL": url}) == Address(*address.split(" "))


def test_a_profile_writes_no_password():
    profile = Profile(row_count=0, columns=[], now=datetime.now(timezone.utc))
    for url, *_ in URLS:
        assert "zq" not in suggest_suite(profile, "orders", {"table": "orders", "options": {"url": url}})


@pytest.mark.parametrize(
    "text",
    [
        "/lake/customer_key=7/token=btc/part-0.parquet",
        "hdfs://namenode:8020/mail/a@b",
        "abfss://lake@account.example/orders",
        "jdbc:mysql://db/shop?allowPublicKeyRetrieval=true",
        "jdbc:oracle:thin:@//db:1521/shop",
        "jdbc:postgresql://db/shop?password={{ env.PASSWORD }}",
        "must satisfy key = 1",
    ],
)
def test_what_only_looks_like_a_secret_is_left(text):
    assert masked(text) == text


def test_the_keys_of_a_table_are_no_secrets():
    options = {"hoodie.datasource.write.recordkey.field": "id", "partitionKey": "day", "fs.s3a.secret.key": "zq"}
    assert secrets_in(options) == {"zq"}


@pytest.mark.parametrize(
    ("path", "written"),
    [
        ("{{ env.LAKE }}/orders", "s3a://lake/zone/orders"),
        ("s3a://{{ env.LOGIN }}@lake/orders", "s3a://lake/orders"),
        ("s3a://me:zq/zq@lake/customer_key=7", "s3a://lake/customer_key=7"),
        ("{{ env.SIGNED }}", "wasbs://box@account.example/orders"),
        ("/mnt/{{ env.SHARE_TOKEN }}/orders", "/mnt/{{ env.SHARE_TOKEN }}/orders"),
    ],
)
def test_what_was_written_can_be_opened_and_holds_no_secret(path, written):
    environment = {
        "LAKE": "s3a://lake/zone",
        "LOGIN": "me:zq",
        "SIGNED": "wasbs://box@account.example/orders?sv=1&sig=zq",
        "SHARE_TOKEN": "zq",
    }
    suite = load_suite({"rules": [{"type": "row_count"}], "output": path}, environment=environment)
    assert suite.secrets.openable(suite.sinks["output"].label) == written


def test_a_count_that_equals_a_variable_stays_unless_that_is_a_credential():
    secrets = Secrets()
    secrets.add_variable("LEAST", "5")
    secrets.add_variable("DB_PASSWORD", "1234")
    assert secrets.hide("5 rows, 1234", keep_numbers=True) == "5 rows, {{ env.DB_PASSWORD }}"
    assert secrets.hide("at least 5") == "at least {{ env.LEAST }}"
