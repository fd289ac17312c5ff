"""What the commands print fits the terminal."""

from emgp_cli import terminal


def test_a_table_that_is_too_wide_loses_no_digit(monkeypatch, capsys):
    monkeypatch.setattr(terminal.console(stderr=False), "width", 80)
    header = ["mean ± SD", "model", "continuous", "tokens_minus_continuous", "constant"]
    row = ["channels_in_1_4_mbit_s", "0.889 ± 0.001", "0.889 ± 0.007", "-0.001 ± 0.008"]
    row.append("-0.001 ± 0.345")
    terminal.print_table(header, [row])
    assert set(" ".join(row).split()) <= set(capsys.readouterr().out.split())
