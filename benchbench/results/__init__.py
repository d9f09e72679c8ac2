"""The results format. It is all that measuring and reporting share."""
