"""Sources and sinks. This is the one layer that may call into the JVM, where there is one."""
