"""The entry points, where input is checked and names and units are mapped to the unit cube."""
