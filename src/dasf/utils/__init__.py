"""Plumbing: errors, limits, parallel work, progress and memory."""
