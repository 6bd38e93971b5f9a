"""MkDocs hooks that put the README and the examples into the site, so that links work in both."""

import pathlib

from mkdocs.structure.files import File

ROOT = pathlib.Path(__file__).resolve().parent.parent


def on_files(files, config):
    """Adds the README as the front page, and the files that pages link to."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    for path in (ROOT / "LICENSE", *ROOT.glob("examples/*.py")):
        name = path.relative_to(ROOT).as_posix()
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    """Points links to the examples at their copies in the site."""
    return markdown.replace("](../examples/", "](examples/")
