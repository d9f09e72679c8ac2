"""Arrays in, numbers out. It knows no record of benchbench's. See docs/method.md."""
