"""Results as HTML, shared by the web pages, the exported report and notebooks."""
