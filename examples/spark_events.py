"""Print each price drop that a watch finds, from Kafka, with PySpark.

Usage: spark-submit --packages org.apache.spark:spark-sql-kafka-0-10_2.13:SPARK_VERSION \\
    examples/spark_events.py SERVERS
"""

import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

EVENT = """event_id STRING, watch STRING, url STRING, name STRING, kind STRING, currency STRING,
    old_price DECIMAL(18, 4), new_price DECIMAL(18, 4), change_percent DOUBLE"""


def price_drops(messages: DataFrame) -> DataFrame:
    """A message may come twice. One that comes again over a week later is not noticed."""
    events = messages.select(
        "timestamp", F.from_json(F.col("value").cast("string"), EVENT).alias("event")
    ).select("timestamp", "event.*")
    once = events.withWatermark("timestamp", "7 days").dropDuplicatesWithinWatermark(["event_id"])
    return once.where("kind = 'price' AND change_percent < 0").drop("kind", "timestamp")


if __name__ == "__main__":
    source = SparkSession.builder.appName("price drops").getOrCreate().readStream.format("kafka")
    options = {"subscribe": "nightcrawl.events", "startingOffsets": "earliest"}
    messages = source.options(**options, **{"kafka.bootstrap.servers": sys.argv[1]}).load()
    sink = price_drops(messages).writeStream.format("console").option("truncate", "false")
    sink.option("checkpointLocation", "price-drops.checkpoint").start().awaitTermination()
