project = "Tidewatch"
extensions = ["sphinx_design", "sphinx_tabs.tabs"]
