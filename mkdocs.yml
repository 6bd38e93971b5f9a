site_name: scoped-summary
site_description: One TensorBoard chart for each metric, with a curve for each subnetwork.
strict: true
use_directory_urls: false  # So that the site opens from a disk.
hooks: [tools/docs_hooks.py]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
markdown_extensions: [admonition, pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Start: [installing.md, tutorial.md]
  - Declare and write:
      - graph-mode.md
      - tensorflow2.md
      - control-flow.md
      - arrays.md
      - integrations.md
      - recipes.md
      - scale.md
      - migrating.md
  - Read and compare: [reading.md, studies.md, comparing.md, pictures.md]
  - Reference: [api.md, command.md, names.md, kinds.md, formats.md, reliability.md, performance.md]
  - Design: [architecture.md, design-branches.md, method.md, contributing.md]
