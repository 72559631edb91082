"""Replace committed files by new ones: merged, revised, or without some captures."""
