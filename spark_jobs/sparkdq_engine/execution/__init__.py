"""Runs a suite's rules over a frame: plan, measure, flag, judge, mark. It uses the public DataFrame API alone."""
