"""Reading and writing users' files. Import from the modules, so that a job loads only what it uses.

sources      `File`: bytes, text or lines from a path, an archive member or an upload, gzipped or not
archives     a folder, zip or tar as a list of files
json_text    JSON and JSON Lines
xml_text     XML, with no entities and no network access
tables       CSV, Excel or JSON Lines with a header, as people save them
workbook_writing  Excel workbooks in which text stays text
csv_text     CSV that is safe to open in a spreadsheet
web_service  rate-limited downloads
partial_file a download that can be resumed
limits       the stated limits on all of these
"""
