"""The Spark settings that every side of a warm comparison shares."""

import os

from pyspark.sql import SparkSession

SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.memory": "4g",
    # Spark's default of 200 would only slow the sides that shuffle most.
    "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
    "spark.sql.session.timeZone": "UTC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def start_spark() -> SparkSession:
    spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark
