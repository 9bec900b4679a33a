"""Tables as they reach a pipe."""

from rich.console import Console

from graphium.cli.output import table


def test_a_long_cell_does_not_pad_the_other_rows():
    console = Console(width=1000, color_system=None)
    with console.capture() as printed:
        console.print(table(["N>", "Detail"], [["1", "x" * 800], ["22", "東京"], ["3", ""]]))
    assert printed.get().splitlines() == [" N  Detail", " 1  " + "x" * 800, "22  東京", " 3"]
