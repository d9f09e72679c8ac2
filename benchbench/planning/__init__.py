"""From what the user asked for to a job. Every refusal happens here, before anything is allocated."""
