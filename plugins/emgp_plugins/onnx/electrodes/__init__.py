"""The operations that find faults in the signal, each named as its source in cpp/."""
