"""Draws expected and actual outputs as pictures, with their difference."""

import numpy as np
from matplotlib.figure import Figure

from ...results.findings import SavedOutput
from . import style


def _as_image(array: np.ndarray) -> np.ndarray | None:
    """Return the first image of a tensor as [height, width, channels], if its shape is that of images."""
    if array.ndim not in (3, 4) or not array.size or array.dtype.kind in "OUSc":
        return None
    first = array[0] if array.ndim == 4 else array
    for image in (first.transpose(1, 2, 0), first):
        if image.shape[2] in (1, 3, 4) and min(image.shape[:2]) >= 4:
            return image[:, :, :3].astype(np.float32)
    return None


def draw(output: SavedOutput) -> Figure | None:
    """Draw an output beside the expected one, on that one's scale. Returns None if it is no image."""
    actual = _as_image(output.actual)
    expected = None if output.expected is None else _as_image(output.expected)
    if actual is None:
        return None
    panels = {"actual": actual}
    if expected is not None:
        panels = {f"expected ({output.source})": expected, "actual": actual}
    first = next(iter(panels.values()))
    finite = first[np.isfinite(first)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    is_comparable = expected is not None and expected.shape == actual.shape
    title = "The output has another shape" if expected is not None else "There is no expected output"
    if is_comparable:
        title = f"The output is off by at most {np.abs(actual - expected).max():.3g}"
    sheet = style.Sheet(" · ".join(output.names), [f"Black is {low:.3g} and white is {high:.3g}."], {}, title)
    figure, (row,) = style.frame(sheet, [3 if is_comparable else len(panels)], 3.3)
    for axes, (name, image) in zip(row, panels.items(), strict=False):
        scaled = np.clip(np.nan_to_num((image - low) / (high - low if high > low else 1)), 0, 1)
        axes.imshow(scaled.squeeze(), cmap="gray", vmin=0, vmax=1)
        axes.set_title(style.safe(name, 36))
    if is_comparable:
        shown = row[-1].imshow(np.abs(actual - expected).max(axis=2), cmap="magma", vmin=0)
        row[-1].set_title("absolute difference")
        figure.colorbar(shown, ax=row[-1], shrink=0.85)
    for axes in row:
        axes.set_axis_off()
    return figure
