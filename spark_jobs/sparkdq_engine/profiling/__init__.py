"""Statistics of a table, and a first suite that follows from them."""

from sparkdq_engine.profiling.measure import profile
from sparkdq_engine.profiling.model import ColumnProfile, Profile
from sparkdq_engine.profiling.suite_file import suggest_suite
from sparkdq_engine.profiling.terminal import profile_text

__all__ = ["ColumnProfile", "Profile", "profile", "profile_text", "suggest_suite"]
