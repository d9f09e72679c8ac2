"""Tables, exports, plots and the HTML page."""
