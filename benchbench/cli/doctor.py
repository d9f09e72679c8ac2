import benchbench

from .flags import Format, command


@command()
def doctor(format: Format = "table") -> None:
    """Measure how noisy this machine is, and say what would quiet it."""
    print(benchbench.doctor().render(format), end="")
