site_name: Tidewatch
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]
markdown_extensions:
  - admonition
  - attr_list
  - toc: { permalink: true }
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.emoji:
      emoji_index: !!python/name:material.extensions.emoji.twemoji
      emoji_generator: !!python/name:material.extensions.emoji.to_svg
  - pymdownx.highlight: { pygments_lang_class: true, anchor_linenums: true, line_spans: __span }
  - pymdownx.superfences
  - pymdownx.tabbed: { alternate_style: true }
  - pymdownx.tasklist: { custom_checkbox: true }
