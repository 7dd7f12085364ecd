"""The page `report.html` and the style of figures. Each analysis fills a `chapter.Chapter` of it."""
