"""What each rule means, as Spark SQL expressions. Nothing here runs a job or imports PySpark.

Expressions are SQL text and not ``Column`` objects: text is built without a round trip to the JVM, and equal
measurements are equal strings, so they can be shared.
"""
