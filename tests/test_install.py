"""The package as users get it: outside the checkout, and without the extras."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
DEMO_WITHOUT_EXTRAS = """
import sys, hearward.cli
print(hearward.cli.__file__)
sys.modules.update(dict.fromkeys(hearward.cli.EXTRAS))
hearward.cli.main()
"""


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "src", folder / "src")
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, folder)
    for words in "init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test":
        run("git", *words.split(), cwd=folder)
    return folder


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_copy(checkout, tmp_path, kind):
    source, site = f"git+{checkout.as_uri()}", tmp_path / "site"
    if kind == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, checkout)
        (source,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source)
    environment = os.environ | {"PYTHONPATH": str(site)}
    out = run(sys.executable, "-c", DEMO_WITHOUT_EXTRAS, "demo", cwd=tmp_path, env=environment)
    assert out.startswith(str(site))
    assert "talker 3" in out and "missed" not in out
    assert (tmp_path / "hearward-demo.png").exists()
    model = site / "hearward" / "models" / "steered"
    assert (model / "CREDITS.md").exists()
    assert sum(file.stat().st_size for file in model.iterdir()) < 2e6
    assert sum(file.stat().st_size for file in model.parent.rglob("*") if file.is_file()) < 4e6


def test_the_demo_runs_where_litert_has_no_build(tmp_path):
    without = "import sys; sys.modules['ai_edge_litert'] = None" + DEMO_WITHOUT_EXTRAS
    out = run(sys.executable, "-c", without, "demo", cwd=tmp_path)
    assert "talker 3" in out and "missed" not in out


@pytest.mark.parametrize(
    ("platform", "machine", "has_a_build"),
    [
        ("linux", "x86_64", True),
        ("linux", "aarch64", True),
        ("darwin", "arm64", True),
        ("darwin", "x86_64", False),
        ("win32", "AMD64", True),
        ("win32", "ARM64", False),
    ],
)
def test_litert_is_required_only_where_it_has_a_build(platform, machine, has_a_build):
    lines = re.findall(r'"(ai-edge-litert[<>].*)"', (ROOT / "pyproject.toml").read_text())
    where = {"sys_platform": platform, "platform_machine": machine, "python_version": "3.10"}
    assert {Requirement(line).marker.evaluate(where) for line in lines} == {has_a_build}
