site_name: yanagi
site_description: Turn a table into a model that has been compared, tested and explained.
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false
  palette: { primary: white, accent: blue }
  features: [navigation.sections, navigation.footer, content.code.copy, toc.integrate]

nav:
  - Overview: index.md
  - Jobs:
      - Predicting a price: price.md
      - Whom to call: decisions.md
      - Claims, counts and rates: claims.md
      - Forecasting: forecasting.md
      - Handing a model over: handing-over.md
      - Serving a model: serving.md
      - Checking and retraining: checking.md
      - Coming from XGBoost: switching.md
  - Using yanagi: [installing.md, command.md, first-analysis.md, report.md, names.md, examples.md]
  - Your data: [files.md, missing-values.md, columns.md, text.md, sparse.md, clusters.md]
  - Models: [boosting.md, trees.md, linear.md, glm.md, additive.md, gaussian-processes.md, networks.md]
  - Testing and explaining: [workflow.md, reasons.md, explanations.md, intervals.md, other-libraries.md]
  - Reference: [api.md, performance.md, export.md, exposure.md, forecast-methods.md, drift.md, limits.md, model-file.md]
  - Contributing: [architecture.md, engine.md]

extra:
  polyfills: [vendor/iframe-worker.js]

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - offline # with the polyfill above, search works without a server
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
            extensions: [dataclasses, docs/api_page.py]
            # These methods serve other parts of yanagi, not users. Tests hold all others to numpydoc.
            filters:
              - "!^_"
              - "!^(Family)$"
              - "!^(features|from_scores|with_levels_placed|tree_columns|linear_scores|intercept_scores|term_scores)$"
              - "!^(learn|target|inner_encoded|sources|scores_of|loss|outcome_plots)$"
              - "!^(stacked|matrix|diagonal|gradient|places|parts|map_parts|hyperparameters|values|with_values)$"
              - "!^(for_columns|replace|with_count|translated|as_message)$"
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warnings: false }
