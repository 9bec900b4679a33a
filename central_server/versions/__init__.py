"""Making and keeping versions: imports, views, attachments and histories."""
