site_name: tsap-env
use_directory_urls: false

# The hooks give the site the layout of the repository, so these paths start at its root.
hooks: [tools/site_hooks.py]
nav:
  - Home: README.md
  - docs/rules.md
  - docs/environment.md
  - docs/training.md
  - docs/extending.md
  - docs/runs.md
  - docs/evaluation.md
  - docs/exploitability.md
  - docs/benchmark.md
  - docs/playing.md
  - docs/text.md
  - docs/results.md
  - docs/architecture.md
  - docs/api.md
  - experiments/README.md
  - CHANGELOG.md
  - CONTRIBUTING.md

theme:
  name: material
  font: false # The site fetches nothing from elsewhere.
  features: [content.code.copy, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            docstring_options:
              # Keywords that a function passes on are documented, but are not in its signature.
              warn_missing_types: false
              warn_unknown_params: false
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            extensions: [tools/api_extension.py]
            filters: ["!^_"]
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
