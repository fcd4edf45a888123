//! Turns a case into observations of any Bitcoin kernel.
