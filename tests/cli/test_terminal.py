"""What the commands print fits the terminal, and is said once."""

import logging

from emgp_cli import terminal


def test_a_table_that_is_too_wide_loses_no_digit(monkeypatch, capsys):
    monkeypatch.setattr(terminal.console(stderr=False), "width", 80)
    header = ["mean ± SD", "model", "continuous", "tokens_minus_continuous", "constant"]
    row = ["channels_in_1_4_mbit_s", "0.889 ± 0.001", "0.889 ± 0.007", "-0.001 ± 0.008"]
    row.append("-0.001 ± 0.345")
    terminal.print_table(header, [row])
    assert set(" ".join(row).split()) <= set(capsys.readouterr().out.split())


def test_a_warning_is_not_said_again_as_a_note(capsys):
    with terminal.printing_messages():
        logging.getLogger("emgp").warning("Channel 2 is noisy.")
        logging.getLogger("emgp").info("Channel 2 is noisy.")
    assert capsys.readouterr().err.count("Channel 2 is noisy.") == 1
