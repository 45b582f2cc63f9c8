"""Bytes in and out: limits, folders and archives, tolerant JSON, atomic writes."""
