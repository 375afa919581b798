"""The steps that prepare a table: filters, computed columns, categories, reshaping, and answers about its cells."""
