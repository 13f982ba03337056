import re
import runpy
from pathlib import Path

import geopandas as gpd
import pytest
from PIL import Image

from streetsense.cli import main
from streetsense.measures import CATALOGUE
from tests.support.photo_files import save_located

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("data/**/*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


WORKED_EXAMPLE = EXAMPLES.pop("python-0")


@pytest.mark.model
@pytest.mark.slow
def test_the_worked_example_goes_from_photos_to_a_geopackage(tmp_path, monkeypatch, shared_data):
    for number, file in enumerate(sorted((shared_data / "cities" / "linz" / "images").iterdir())[:24]):
        spot = 48.3 + number // 6 / 1000, 14.3 + number % 6 / 1000
        save_located(Image.open(file), tmp_path / "photos" / f"{number}.jpg", *spot)
    (tmp_path / "example.py").write_text(WORKED_EXAMPLE)
    monkeypatch.chdir(tmp_path)
    town = runpy.run_path("example.py")["town"]
    results = gpd.read_file("mytown.gpkg")
    assert results.crs == "EPSG:4326"
    assert results.geometry.y.to_numpy() == pytest.approx(town.sites["lat"].to_numpy())
    assert results["value"].dropna().to_numpy() == pytest.approx(town.sites["safe"].dropna().to_numpy())
    assert results["type"].nunique() == 3
    assert "From the survey “mytown”" in Path("mytown.html").read_text("utf-8")


@pytest.mark.model
@pytest.mark.parametrize("name", EXAMPLES)
def test_each_python_example_runs(name, tmp_path, monkeypatch, shared_data):
    photo = Image.open(shared_data / "cities" / "linz" / "images" / "img12.jpg")
    save_located(photo, tmp_path / "photos" / "street.jpg", 48.3, 14.3)
    (tmp_path / "example.py").write_text(EXAMPLES[name])
    monkeypatch.chdir(tmp_path)
    # The check is that nothing raises; this guards against an example that only imports.
    made = [value for key, value in runpy.run_path("example.py").items() if not key.startswith("_")]
    assert not all(map(callable, made))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_names_every_command_and_measure(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.findall(r"^    ([a-z]+)", capsys.readouterr().out, re.MULTILINE)
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert len(commands) > 9
    assert [name for name in commands if f"`{name}" not in reference] == []
    single = [
        measure
        for measure in CATALOGUE.values()
        if not measure.column.startswith(("share_", "salient_", "audit_"))
    ]
    assert [m.column for m in single if f"| `{m.column}` | {m.title} |" not in reference] == []
