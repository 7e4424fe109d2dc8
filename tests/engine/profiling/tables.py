"""Seeded tables of different shapes. Each gives one day's rows, and knows faults to plant in them."""

import json
import random
import uuid
from datetime import datetime, timedelta, timezone

FIRST_DAY = datetime(2026, 12, 30, tzinfo=timezone.utc)


def morning_after(day):
    return FIRST_DAY + timedelta(days=day + 1, hours=6)


def during(day, chance):
    return FIRST_DAY + timedelta(days=day, seconds=chance.randrange(86_400))


def sometimes_null(value, share, chance):
    return None if chance.random() < share else value


class Orders:
    """A counter for a key, skewed money, short lists, and columns that move with the calendar."""

    schema = (
        "id BIGINT, customer_id BIGINT, status STRING, qty INT, amount DECIMAL(12,2), email STRING, coupon STRING, "
        "ordered_at TIMESTAMP, due DATE, ds STRING, day INT, source_file STRING, gift BOOLEAN"
    )

    @staticmethod
    def rows(day, chance):
        for index in range(chance.randint(1500, 2300)):
            at = during(day, chance)
            yield {
                "id": 1 + day * 2300 + index,
                "customer_id": chance.randint(1, 5000 + 4000 * day),
                "status": chance.choices(["paid", "open", "shipped", "refunded"], [50, 20, 25, 5])[0],
                "qty": chance.choices(range(1, 7), [50, 20, 10, 8, 6, 6])[0],
                "amount": round(chance.lognormvariate(3.5, 1), 2),
                "email": sometimes_null(f"user{chance.randrange(10**6)}@example.com", 0.03, chance),
                "coupon": sometimes_null(f"C{chance.randrange(10**5):05}", 0.8, chance),
                "ordered_at": at,
                "due": (at + timedelta(days=30)).date(),
                "ds": at.date(),
                "day": at.day,
                "source_file": f"orders_{at:%Y%m%d}_{index % 3}.csv",
                "gift": chance.random() < 0.1,
            }

    @staticmethod
    def plant(rows):
        rows[0]["id"] = rows[1]["id"]
        rows[2]["customer_id"] = None
        rows[3]["status"] = "PAID"
        rows[4]["qty"] = 0
        rows[5]["amount"] = -12.5
        rows[6]["email"] = "nobody"
        rows[7]["coupon"] = "C1"
        rows[8]["ordered_at"] = "2099-01-01T00:00:00+00:00"
        for row in rows[100:500]:
            row["email"] = None
        return {
            "unique(id)": "fail",
            "not_null(customer_id)": "fail",
            "invalid_count(status)": "fail",
            "range(qty)": "fail",
            "range(amount)": "fail",
            "invalid_count(email)": "fail",
            "invalid_count(coupon)": "fail",
            "is_not_in_future(ordered_at)": "fail",
            "missing_percent(email)": "warn",
        }


class Sensors:
    """A key of two columns, signed and tiny numbers, and an epoch."""

    schema = "sensor_id INT, at TIMESTAMP, celsius FLOAT, drift DOUBLE, pascal DOUBLE, epoch_ms BIGINT, dbm INT"

    @staticmethod
    def rows(day, chance):
        weather = chance.uniform(-4, 4)
        for sensor in range(1, 41):
            for half_hour in range(48):
                at = FIRST_DAY + timedelta(days=day, minutes=30 * half_hour)
                yield {
                    "sensor_id": sensor,
                    "at": at,
                    "celsius": chance.gauss(3 + weather, 4),
                    "drift": sometimes_null(chance.gauss(0, 1e-5), 0.1, chance),
                    "pascal": chance.gauss(101_300 + 300 * weather, 50),
                    "epoch_ms": int(at.timestamp() * 1000),
                    "dbm": chance.randint(-95, -40),
                }

    @staticmethod
    def plant(rows):
        rows.append(dict(rows[0]))
        rows[1]["celsius"] = -999
        rows[2]["drift"] = "NaN"
        rows[3]["pascal"] /= 100
        rows[4]["epoch_ms"] //= 1000
        rows[5]["dbm"] = 60
        ranges = ("celsius", "drift", "pascal", "epoch_ms", "dbm")
        return {"unique(sensor_id,at)": "fail", **{f"range({name})": "fail" for name in ranges}}


class Events:
    """Text for everything, a struct, a long tail of labels, and a column that is always a little dirty."""

    schema = (
        "event STRING, seen STRING, ip STRING, page STRING, browser STRING, contact STRING, title STRING, "
        "device STRUCT<os: STRING, width: INT>, tags ARRAY<STRING>"
    )

    @staticmethod
    def rows(day, chance):
        for _ in range(chance.randint(900, 1300)):
            yield {
                "event": uuid.UUID(int=chance.getrandbits(128)),
                "seen": during(day, chance),
                "ip": f"192.0.2.{chance.randrange(256)}",
                "page": chance.choice(["", f"https://example.com/{chance.randrange(10**6)}"]),
                "browser": chance.choices("ABCDEFGHIJKL", [600, 300, 90, 2, 1, 1, 1, 1, 1, 1, 1, 1])[0],
                "contact": "none" if chance.random() < 0.02 else f"u{chance.randrange(10**6)}@example.org",
                "title": "word " * chance.randint(1, 60),
                "device": {"os": chance.choice(["ios", "android", "NO"]), "width": chance.randint(320, 2560)},
                "tags": ["a"] * chance.randrange(3),
            }

    @staticmethod
    def plant(rows):
        rows[0]["event"] = rows[1]["event"]
        rows[2]["seen"] = "2026-02-30T10:00:00"
        rows[3]["ip"] = "192.0.2.300"
        rows[4]["page"] = "example.com"
        rows[5]["title"] = ""
        rows[6]["device"] = {"os": "iOS", "width": -1}
        for row in rows[100:300]:
            row["browser"] = row["contact"] = "unknown"
        texts = ("seen", "ip", "page", "title", "device.os")
        return {
            "unique(event)": "fail",
            "freshness(seen)": "fail",
            "is_not_in_future(seen)": "fail",
            "range(device.width)": "fail",
            "invalid_percent(browser)": "warn",
            "invalid_percent(contact)": "warn",
            **{f"invalid_count({name})": "fail" for name in texts},
        }


def rows_on(table, day, seed=0):
    return list(table.rows(day, random.Random(f"{seed}/{day}")))


def write(rows, path):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
