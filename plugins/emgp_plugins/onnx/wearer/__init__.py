"""The operations that follow a wearer, each named as its source in cpp/."""
