import json

import benchbench


def schema() -> None:
    """Print the JSON Schema of scenario files."""
    print(json.dumps(benchbench.schema(), indent=1))
