"""A study's lists as one document: `content` gathers it, and `workbook` and `page` write it."""
