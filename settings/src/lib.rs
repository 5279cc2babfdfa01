//! Finds the configuration and target descriptions that apply to a MIR file.
