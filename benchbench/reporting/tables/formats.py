"""Lists the values of `--format`."""

from ..exports import EXPORTS

TEXT_FORMATS = ("table", "markdown")
DOCUMENT_FORMATS = (*TEXT_FORMATS, "json")
RESULTS_FORMATS = (*TEXT_FORMATS, *EXPORTS)
