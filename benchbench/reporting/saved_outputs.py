"""Saves the outputs and the pictures of `check -o`."""

import io

import numpy as np
import onnx

from ..common.text import file_name
from ..common.writing import Folder
from ..results.findings import Finding, SavedOutput


def save(outputs: list[SavedOutput], folder: Folder) -> None:
    """Save each output as an array, and as a picture too if it has the shape of one."""
    for output in outputs:
        stem, array = file_name(*output.names), output.actual
        if array.dtype.isbuiltin == 2:  # .npy would lose bfloat16 and the like
            folder.write(
                f"{stem}.pb", onnx.numpy_helper.from_array(array, output.names[-1]).SerializeToString()
            )
        else:
            buffer = io.BytesIO()
            np.save(buffer, array.astype(str) if array.dtype == object else array)
            folder.write(f"{stem}.npy", buffer.getvalue())
        if array.ndim > 2:
            from .plots import files, pictures

            if figure := pictures.draw(output):
                folder.write(f"{stem}.png", files.encode(figure, "png"))


def save_error_plots(findings: list[Finding], folder: Folder) -> None:
    """Draw the error against the input, for each function whose domain was tried."""
    if measured := [finding for finding in findings if finding.curve]:
        from .plots import accuracy, files

        files.save(accuracy.domain_plots(measured), folder, ["png"])
