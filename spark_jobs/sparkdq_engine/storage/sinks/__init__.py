"""Stages and publishes rows at each kind of destination."""
