"""Progress on standard error."""

import sys

from tqdm import tqdm

from oncozoo.workflows import hardware


def bar(label: str, total: int, unit: str, show: bool) -> tqdm:
    """Names the device, and starts a bar that redraws often on a screen and seldom in a log."""
    if show:
        print(hardware.announcement(), file=sys.stderr)
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    layout = "{desc} {bar} {n}/{total} {unit} [{elapsed}{postfix}]"
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        disable=not show,
        bar_format=layout,
        mininterval=0.2 if live else 15,
        miniters=0,
    )


def say(progress: tqdm, *words: str) -> None:
    """Shows what is being done."""
    progress.set_postfix_str(", ".join(words), refresh=False)
    progress.update(0)


def finish(progress: tqdm) -> None:
    """Counts the last step."""
    progress.set_postfix_str("done", refresh=False)
    progress.update()
