# %% [markdown]
# # What is on a site?
# Open this in Jupyter or an editor that knows cells, or run `SITE=URL python examples/notebook.py`.

# %%
import os

import matplotlib.pyplot as plt

import nightcrawl

site = os.environ.get("SITE", "https://example.com/")
summary = nightcrawl.crawl(site, store="survey", max_pages=100)
print(f"{summary.requests} requests, {summary.new} new pages")

# %% The longest documents
con = nightcrawl.connect("survey")
con.sql("SELECT title, length(text) AS characters FROM documents ORDER BY 2 DESC LIMIT 5").show()

# %% A second crawl asks only for what is due
print(nightcrawl.crawl(store="survey", max_pages=20).explanation)

# %% How long its documents are
lengths = con.sql("SELECT length(text) AS n FROM documents").fetchnumpy()["n"]
figure, axes = plt.subplots(figsize=(6, 3), layout="constrained")
axes.hist(lengths / 1000, bins=20)
axes.set(xlabel="Thousands of characters", ylabel="Documents", title=site)
figure.savefig("lengths.png")
