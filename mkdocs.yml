site_name: scoped-summary
site_description: One TensorBoard chart for each metric, with a curve for each subnetwork.
strict: true
use_directory_urls: false  # So that the site opens from a disk.
hooks: [tools/docs_hooks.py]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to the light theme}
# Without a script of this name, the offline plugin would load one from the network.
extra: {polyfills: [iframe-worker.js]}
markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
  - toc: {permalink: true}
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
plugins:
  - offline
  - search:
      separator: '[\s\-,:=()\[\]"`/]+|\.(?!\d)'  # Dots too, so that Run.scalar is found.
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
            show_object_full_path: true
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Declare and write:
      - graph-mode.md
      - tensorflow2.md
      - control-flow.md
      - arrays.md
      - integrations.md
      - recipes.md
      - scale.md
      - migrating.md
  - Compare and read: [tab.md, studies.md, comparing.md, pictures.md, reading.md]
  - Reference:
      - names.md
      - kinds.md
      - rules.md
      - api.md
      - command.md
      - reliability.md
      - performance.md
      - method.md
      - CHANGELOG.md
  - For contributors: [architecture.md, contributing.md]
