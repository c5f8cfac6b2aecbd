"""A Spark job whose tasks launch 5050 kernels on the stand-in, through JNI in the executors' JVMs."""

from pyspark.sql import SparkSession

with SparkSession.builder.getOrCreate() as spark:
    rows = spark.range(1, 101, numPartitions=4).selectExpr("java_method('standin.Job', 'countRows', id)")
    print([int(counted) for (counted,) in rows.collect()])
