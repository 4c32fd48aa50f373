site_name: modelist
theme:
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions: [pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            filters: ["!^_"]
nav:
  - Guide:
      - index.md
      - choosing.md
      - output.md
      - columns.md
      - targets.md
      - groups.md
      - files.md
      - command-line.md
      - compare.md
      - diagnostics.md
      - plots.md
      - questions.md
      - experiments.md
      - observational.md
      - saved-models.md
      - from-r.md
  - Methods:
      - default.md
      - nested.md
      - subsets.md
      - sequential.md
      - rules.md
      - extending.md
  - Papers:
      - papers.md
      - studies.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/default.md
      - benchmarks/nested.md
      - benchmarks/subsets.md
      - benchmarks/sequential.md
      - benchmarks/diagnostics.md
      - benchmarks/questions.md
      - benchmarks/files.md
  - reference.md
