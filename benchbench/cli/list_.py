import benchbench


def list_() -> None:
    """The bundled scenarios, and the runtimes."""
    print(benchbench.list().render(), end="")
