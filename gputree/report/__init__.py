"""A model as HTML: a page to explore, and its display in a notebook."""

from gputree.report.page import report_html, write_report

__all__ = ["report_html", "write_report"]
