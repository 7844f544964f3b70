"""The Admin tab, the export routes and the server."""
