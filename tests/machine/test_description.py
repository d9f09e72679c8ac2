import getpass

import pytest
from support import run, runtime, saved

pytestmark = pytest.mark.slow


def test_the_environment_reaches_workers_and_only_listed_variables_are_recorded(monkeypatch, tmp_path):
    home = tmp_path / "home" / getpass.getuser()
    home.mkdir(parents=True)
    wanted = {
        "OMP_WAIT_POLICY": "passive",
        "LD_LIBRARY_PATH": f"{home}/lib",
        "A_TOKEN": "hush",
        "HOME": str(home),
    }
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    wanted |= {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1", "OMP_NUM_THREADS": "1"}
    top = f"assert {wanted!r}.items() <= os.environ.items()"
    mine = runtime("if x.size == 8: open(__file__ + '.absent')", str(home / "mine.py"), top)
    results = run(saved(name=str(home / "small.toml")), mine)
    assert [e.status for e in results.estimates] == ["ok", "error"]
    recorded = results.footer.model_dump_json() + results.samples().to_csv()
    assert "passive" in recorded and "hush" not in recorded and str(tmp_path) not in recorded
