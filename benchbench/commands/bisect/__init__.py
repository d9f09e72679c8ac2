"""Finds the release or the commit in which a time or an answer changed."""
