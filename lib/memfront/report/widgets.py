"""Controls that are live in JupyterLab, and a still picture everywhere else."""

from collections.abc import Callable
from html import escape
from typing import Any

import pandas as pd

from memfront.core import style
from memfront.core.errors import InputError
from memfront.report.outputs import bundle, image_bundle, live, show_output


def _render(result: Any, alt: str) -> dict[str, Any]:
    if isinstance(result, pd.DataFrame):
        return bundle(result)
    if isinstance(result, str):
        html = f'<pre class="mathjax_ignore" style="white-space:pre-wrap">{escape(result)}</pre>'
        return {"text/html": html, "text/plain": result}
    return image_bundle(style.pictures(result, "png")[0], alt)


def _html(shown: dict[str, Any], alt: str) -> str:
    if "text/html" in shown:
        return shown["text/html"]
    source = f"data:image/png;base64,{shown['image/png']}"
    return f'<img style="max-width:100%" alt="{escape(alt)}" src="{source}">'


def explore(function: Callable[..., Any], alt: str, **controls: Any) -> None:
    """Show `function(**values)` under its controls. It returns axes, a DataFrame or text.

    A control is a widget, or an abbreviation as for `ipywidgets.interact`.
    """
    import ipywidgets

    widgets = {}
    for name, control in controls.items():
        is_widget = isinstance(control, ipywidgets.Widget)
        widget = control if is_widget else ipywidgets.interactive.widget_from_abbrev(control)
        widget.description = widget.description or name.replace("_", " ")
        widget.style.description_width = "initial"
        widget.layout.width, widget.layout.max_width = "40em", "95%"
        if widget.has_trait("continuous_update"):
            widget.continuous_update = False
        widgets[name] = widget

    def answer() -> dict[str, Any]:
        return _render(function(**{name: widget.value for name, widget in widgets.items()}), alt)

    def update(_change: object) -> None:
        try:
            view.value = _html(answer(), alt)
        except InputError as error:
            view.value = _html(_render(str(error), alt), alt)

    still = answer()
    view = ipywidgets.HTML(_html(still, alt))
    for widget in widgets.values():
        widget.observe(update, "value")
    box = ipywidgets.VBox([*widgets.values(), view])
    settings = ", ".join(
        f"{w.description}: {getattr(w, 'label', w.value)}" for w in widgets.values()
    )
    show_output(still | live(box), kind="explore", alt=alt, settings=settings)
