"""Where a runtime's machine code spends its time, found by stopping its worker now and then."""
