"""The manual names every setting, and its example loads."""

import re
from pathlib import Path

from vffm_worker.settings import Settings, load_settings

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "settings.md").read_text()


def test_every_setting_is_on_some_page():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    missing = []
    for section, field in Settings.model_fields.items():
        inner = getattr(field.annotation, "model_fields", None)
        # The model's parameters have a test of their own, and librdkafka documents its properties.
        if section not in ("model", "kafka"):
            names = [f"{section}.{each}" for each in inner] if inner else [section]
            # The page about inputs leaves the section's name out.
            spelt = {name: "`" + name.replace("input.", r"(input\.)?") + r"\b" for name in names}
            missing += [name for name in names if not re.search(spelt[name], manual)]
    assert missing == []


def test_the_examples_load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, *others = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    for example in [*others, first]:
        Path("vffm.toml").write_text(example)
        settings = load_settings(Path("vffm.toml"))
    assert settings.topics.alerts == "plant-7.alerts"
    assert settings.policy.overrides[0][1].min_duration == 120
