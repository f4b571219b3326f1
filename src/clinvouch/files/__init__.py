"""Reading and writing users' files: text, tables, JSON, XML and archives."""
