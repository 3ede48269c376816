"""One reader for the tables that people have, and a CSV writer that is safe for spreadsheets."""

from protocols.tables.reader import read_table
from protocols.tables.sources import ReadOptions, Source
from protocols.tables.table import Column, Table
from protocols.tables.text import fold, tidy
from protocols.tables.writer import write_csv

__all__ = ["Column", "ReadOptions", "Source", "Table", "fold", "read_table", "tidy", "write_csv"]
