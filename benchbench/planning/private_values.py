"""Keeps what a results file leaves out in the user's cache, so that its run can be repeated there."""

import os

from ..common import hiding
from ..machine import description
from ..options.commands import RunOptions
from ..results.invocation import Invocation
from ..results.metadata import Metadata
from .job import Job


def remember(job: Job, options: RunOptions, metadata: Metadata) -> None:
    for name, record in metadata.scenarios.items():
        hiding.remember(record.text, job.parsed[name].text)

    variables = {name: os.environ[name] for name in description.RECORDED if name in os.environ}
    Invocation(options.repeating_words(), variables).remember(metadata)
