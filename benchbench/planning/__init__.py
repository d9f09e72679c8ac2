"""Turns what the user asked for into a job. Every refusal happens here, before anything is allocated."""
