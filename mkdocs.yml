site_name: yanagi
site_description: Turn a table into a model that has been compared, tested and explained.
use_directory_urls: false # so that the site opens from a folder

theme:
  name: material
  font: false
  palette: { primary: white, accent: blue }
  features: [navigation.sections, navigation.footer, content.code.copy]

nav:
  - Overview: index.md
  - Start: [first-analysis.md, command.md, files.md, names.md, examples.md]
  - Models: [boosting.md, trees.md, linear.md, gaussian-processes.md]
  - Working with models: [workflow.md, explanations.md, intervals.md, clusters.md]
  - Reference: [api.md, performance.md, limits.md, model-file.md, architecture.md]

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            inherited_members: true
            # The base class's methods are listed once, under Model.
            filters:
              - "!^_"
              - "!^(fit|predict|predict_proba|predict_interval|calibrate|calibration_|score|tidy|glance|augment|save)$"
              - "!^(prepare|fit_prepared|fit_shards|check_fitted|encode|features|predict_encoded|truth|most_likely)$"
              - "!^(to_state|from_state|to_json|from_json|from_scores)$"
            docstring_section_style: list
            docstring_options: { warnings: false }
