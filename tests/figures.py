"""What a reader needs of any figure."""

import itertools

import matplotlib.path
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox


def texts(artist):
    return [text.get_text().replace("\n", " ") for text in artist.findobj(Text) if text.get_text()]


def title(figure):
    return figure.texts[0].get_text().replace("\n", " ")


def _shown(figure):
    shown = [*figure.texts]
    for axes in figure.axes:
        shown += [*axes.texts, axes._left_title]
        if axes.axison:
            shown += [axes.xaxis.label, axes.yaxis.label, *axes.get_xticklabels(), *axes.get_yticklabels()]
    return [text for text in shown if text.get_text()]


def _outline(text):
    """A slanted text covers less than its upright box does."""
    box, angle = Text.get_window_extent(text), text.get_rotation()
    if angle % 90:
        text.set_rotation(0)
        width, height = Text.get_window_extent(text).size
        text.set_rotation(angle)
    else:
        (width, height), angle = box.size, 0
    inner = Bbox.from_bounds(-width / 2, -height / 2, width, height).padded(-1.5)
    corners = Affine2D().rotate_deg(angle).translate(*box.corners().mean(axis=0)).transform(inner.corners())
    return matplotlib.path.Path(corners[[0, 1, 3, 2, 0]], closed=True)


def _luminance(colour):
    colour = np.asarray(colour, float)
    linear = np.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
    return linear @ (0.2126, 0.7152, 0.0722)


def _contrast(text, pixels):
    """WCAG's ratio, against the commonest colour in its box."""
    left, low, right, high = Text.get_window_extent(text).padded(2).extents.astype(int).clip(0)
    colours, counts = np.unique(pixels[low:high, left:right].reshape(-1, 3), axis=0, return_counts=True)
    dark, light = sorted([_luminance(to_rgb(text.get_color())), _luminance(colours[counts.argmax()] / 255)])
    return (light + 0.05) / (dark + 0.05)


def assert_legible(figure):
    """It has a title and no empty panel. Its text is inside it, large and dark enough, and apart."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels, shown = np.asarray(canvas.buffer_rgba())[::-1, :, :3], _shown(figure)
    assert title(figure) and all(axes.has_data() for axes in figure.axes)
    outlines = [(text.get_text(), _outline(text)) for text in shown]
    assert [name for name, one in outlines if not all(figure.bbox.contains(*at) for at in one.vertices)] == []
    pairs = itertools.combinations(outlines, 2)
    assert [(a, b) for (a, one), (b, other) in pairs if one.intersects_path(other)] == []
    assert [text.get_text() for text in shown if _contrast(text, pixels) < 4.5 or text.get_size() < 5.9] == []
