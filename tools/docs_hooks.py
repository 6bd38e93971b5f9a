"""MkDocs hooks that put the README and the examples into the site, so that links work in both."""

import pathlib

from mkdocs.structure.files import File

ROOT = pathlib.Path(__file__).resolve().parent.parent


def on_files(files, config):
    """Adds the README as the front page, and the files that pages link to."""
    for source, name in (("README.md", "index.md"), ("CHANGELOG.md", "CHANGELOG.md")):
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=text))
    worker = str(ROOT / "tools/iframe-worker.js")
    files.append(File.generated(config, "iframe-worker.js", abs_src_path=worker))
    for path in (ROOT / "LICENSE", *ROOT.glob("examples/*.py")):
        name = path.relative_to(ROOT).as_posix()
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    """Points links that leave docs/ at the copies in the site."""
    return markdown.replace("](../README.md", "](index.md").replace("](../", "](")
