site_name: nx_rnce
theme: readthedocs
nav:
  - index.md
  - tutorial.md
  - How to:
      - links.md
      - labels.md
      - growing.md
      - features.md
      - types.md
      - proteins.md
      - analysis.md
      - evaluating.md
      - scaling.md
      - command.md
  - Reference:
      - methods.md
      - auto.md
      - graphs.md
      - formats.md
      - limits.md
      - api.md
  - Figures:
      - benchmarks.md
      - reproduction.md
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            # The methods' docstrings are completed at import.
            force_inspection: true
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
