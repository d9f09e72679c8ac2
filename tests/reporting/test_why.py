"""The sentences that a profile leads with."""

from benchbench.reporting.reports.why import ProfiledSide, Why


def side(name, seconds, functions, widths, faults=0, system=0.0, copy=None):
    code = {
        "page_faults": faults,
        "system_share": system,
        "spinning_share": 0.0,
        "libraries": [],
        "functions": [{"name": key, "library": "k.so", "share": share} for key, share in functions.items()],
        "widths": dict.fromkeys(("scalar", "128", "256", "512"), 0.0) | widths,
    }
    return ProfiledSide(name, seconds, code, copy)


SPREAD, MIXED = dict.fromkeys("abcde", 0.2), {"scalar": 0.5, "256": 0.5}


def test_of_two_builds():
    old = side("the old build", 1e-6, {"k": 1.0}, {"scalar": 0.14, "256": 0.86})
    new = side("the new build", 5e-6, {"k": 1.0}, {"scalar": 0.95, "256": 0.05})
    assert Why([old, new]).sentences() == [
        "The new build runs scalar code: 95% of its time, against 14% for the old build.",
        "k takes 4.00 µs more of each call in the new build.",
    ]


def test_faults_and_memory():
    faulting = side("mine", 1, SPREAD, MIXED, faults=29_123, system=0.6)
    assert Why([faulting]).sentences() == [
        "Each call of mine faults in 29,000 pages, and 60% of its time is the system's."
    ]
    assert "92% of what a plain copy does" in Why([side("mine", 1, SPREAD, MIXED, copy=0.92)]).sentences()[0]


def test_where_nothing_stands_out_it_says_so():
    old, new = side("old", 1, SPREAD, MIXED, copy=3.0), side("new", 2, SPREAD, MIXED)
    assert all("Nothing stands out" in Why(sides).sentences()[0] for sides in ([old], [old, new]))


def test_no_function_is_said_to_gain_more_than_the_gap():
    old, new = side("old", 1.63e-3, {"Compute": 1.0}, MIXED), side("new", 3.73e-3, {"run": 1.0}, MIXED)
    assert Why([old, new]).sentences() == [
        "100% of old's time is in Compute, against 0% of new's.",
        "100% of new's time is in run.",
    ]


def test_an_added_function_comes_before_the_kind_of_its_code():
    old = side("good", 1e-6, {"body": 1.0}, {"256": 1.0})
    new = side("slow", 2e-5, {"has_fma": 0.95, "body": 0.05}, {"scalar": 0.95, "256": 0.05})
    assert Why([old, new]).sentences() == [
        "has_fma takes 19.0 µs of each call in slow, and next to nothing in good."
    ]
