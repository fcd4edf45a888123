//! Audits Kaspa SilverScript covenants on the node's script engine.
