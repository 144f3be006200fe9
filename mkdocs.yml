site_name: dasf
site_description: Domain adaptation with small, readable landmark models and nothing to tune

theme:
  name: readthedocs
  highlightjs: false

nav:
  - Start:
      - index.md
      - tutorial.md
  - Use:
      - python.md
      - command-line.md
      - calibration.md
      - files.md
      - pretrained.md
      - lab-files.md
      - batches.md
      - report.md
      - audit.md
      - drift.md
      - more-data.md
      - strings.md
      - choosing.md
  - Methods:
      - default.md
      - regression.md
      - method.md
      - theory.md
      - baselines.md
      - solver.md
  - Measurements:
      - benchmarks.md
      - experiments.md
      - scale.md
  - Look up:
      - reference.md
      - model-file.md
      - contributing.md

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: false
            show_source: false

markdown_extensions:
  - admonition
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
