"""Find the pages that add nothing to others, and record which pages are not in `documents`.

Pages are compared by their statements: hashes of sentences, table rows and short lines. A copy has
only statements of one other page, its original. A view is a list, a form or a part of a page, whose
statements are all in other pages. `judge.py` finds copies, and `views.py` finds views.
"""
