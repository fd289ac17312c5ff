"""Files to recordings: `read`, and the parts that a reader plugin is made of."""

from emgp.reading.assemble import in_one_unit
from emgp.reading.channels import Channel, Likeness, find_column
from emgp.reading.contents import (
    LABEL_NAMES,
    RATE_NAME,
    Contents,
    DatasetFiles,
    Event,
    Reader,
    Request,
    check_size,
)
from emgp.reading.description import Description
from emgp.reading.electrodes import montage_for, montage_of
from emgp.reading.files import find_reader, read, read_as, read_blocks
from emgp.reading.findings import LeftOut, RateOrigin, Reading
from emgp.reading.labels import as_numbers, label_key
from emgp.reading.losses import is_short, lost_by_counter, lost_in
from emgp.reading.mne_raw import from_mne
from emgp.reading.selection import Selection
from emgp.reading.split import TextColumn, split_table
from emgp.reading.text import Text, read_records, read_text
from emgp.reading.units import lsl_unit, seconds_in, split_unit, voltage_unit

__all__ = [
    "LABEL_NAMES",
    "RATE_NAME",
    "Channel",
    "Contents",
    "DatasetFiles",
    "Description",
    "Event",
    "LeftOut",
    "Likeness",
    "RateOrigin",
    "Reader",
    "Reading",
    "Request",
    "Selection",
    "Text",
    "TextColumn",
    "as_numbers",
    "check_size",
    "find_column",
    "find_reader",
    "from_mne",
    "in_one_unit",
    "is_short",
    "label_key",
    "lost_by_counter",
    "lost_in",
    "lsl_unit",
    "montage_for",
    "montage_of",
    "read",
    "read_as",
    "read_blocks",
    "read_records",
    "read_text",
    "seconds_in",
    "split_table",
    "split_unit",
    "voltage_unit",
]
