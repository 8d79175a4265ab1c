import re
import sys
import types

from support import ROOT, outcomes


def test_the_manuals_code_is_from_an_example_or_runs(address, monkeypatch, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    examples = "".join(path.read_text() for path in (ROOT / "sdk/python/examples").rglob("*.py"))
    program = "\n".join(block for block in blocks if block not in examples)
    manual = types.ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", manual)
    exec(program.replace("localhost:7420", address), vars(manual))
    with manual.client:
        assert outcomes(manual.client, "welcome") == ["succeeded"]
    assert "Hello, Ada!" in capsys.readouterr().out
