"""Messages, long texts, images and attachments, each stored once, by hash, compressed.

A column that holds a user's value is still JSON, called a cell here. In it, each large part is a
reference: a string that names a blob. A blob may hold references too.
"""
